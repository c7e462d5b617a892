/*
 * The `reference` profile of docs/protocol.md, for Spin: safety only, with one spare.
 *
 * It has the same states as `skewgate check --no-symmetry`, and is written to be fast: one process,
 * one d_step a transition, a byte a value, no scratch value in the state, and dead values blanked.
 *
 *   -DMEMBERS=n   1 to 4; 3 unless given
 *   -DUNGUARDED   bump-guard = "none", to show that the assertions can fail
 */

#ifndef MEMBERS
#define MEMBERS 3
#endif
#define SLOTS (MEMBERS + 1)

#if MEMBERS == 1
#define AT_FIRST { 1, 0 }
#define EACH(f, op) f(0) op f(1)
#elif MEMBERS == 2
#define AT_FIRST { 1, 1, 0 }
#define EACH(f, op) f(0) op f(1) op f(2)
#elif MEMBERS == 3
#define AT_FIRST { 1, 1, 1, 0 }
#define EACH(f, op) f(0) op f(1) op f(2) op f(3)
#elif MEMBERS == 4
#define AT_FIRST { 1, 1, 1, 1, 0 }
#define EACH(f, op) f(0) op f(1) op f(2) op f(3) op f(4)
#endif

/* The releases are 1, 2 and 3, each of the series after the one before. 0 is "nothing". */
#define EXPELLED 4
#define DOOMED   4
#define PROPOSED 4

byte record[SLOTS] = AT_FIRST;  /* a release, or EXPELLED */
byte process[SLOTS] = AT_FIRST; /* running a release, or PROPOSED + a release */
byte late[SLOTS];               /* a release, or DOOMED once it is bound to be refused */
byte version = 1;
byte plan;
byte orphan;

#define retained(m)  ((record[m] & 3) != 0)
#define vote(m)      (retained(m) -> (process[m] -> 1 : -1) : 0)
#define quorum       (EACH(vote, +) > 0)
#define has_late(m)  late[m]
#define in_window(r) ((r) == version || (r) == version + 1)

/* The retained members' releases as a set: bit r for release r. */
#define as_set(m)  (1 << record[m])
#define recorded   ((EACH(as_set, |)) & 14)
#define other(m, i) (i < SLOTS -> as_set((m + i) % SLOTS) : 0)
#define others(m)  (other(m, 1) | other(m, 2) | other(m, 3) | other(m, 4))
#define lowest(s)  ((s) & 2 -> 1 : ((s) & 4 -> 2 : 3))
#define skewed(s)  (((s) & 10) == 10)
#define has_target (!skewed(recorded) && lowest(recorded) != version)

#define serves_inside(m) (!retained(m) || process[m] == 0 || process[m] > PROPOSED || in_window(process[m]))
#define fits(m)          (!retained(m) || in_window(record[m]))

/* Whether the registry accepts release r from member m. */
#define admits(m, r) \
    (record[m] != EXPELLED && (r) != DOOMED && in_window(r) && !skewed(others(m) | 1 << (r)))

#ifdef UNGUARDED
#define planned           lowest(recorded)
#define outcome(proposal) proposal
#else
#define planned           1 /* the guard never reads the target */
#define outcome(proposal) (has_target -> lowest(recorded) : version)
#endif

inline apply(proposal) {
    proposal = outcome(proposal);
    assert(proposal >= version); /* no-unasked-downgrade: this profile has no way to ask */
    version = proposal;
    proposal = 0
}

#define START(m, r) \
    :: d_step { process[m] == 0 && record[m] != EXPELLED -> process[m] = PROPOSED + r }

#define MEMBER_STEPS(m) \
    START(m, 1) START(m, 2) START(m, 3) \
    :: d_step { /* commit */ process[m] > PROPOSED && quorum -> \
        if \
        :: admits(m, process[m] - PROPOSED) -> \
            process[m] = process[m] - PROPOSED; \
            record[m] = process[m]; \
            late[m] = (late[m] -> DOOMED : 0) \
        :: else -> process[m] = 0 \
        fi } \
    :: d_step { /* stop */ process[m] -> \
        late[m] = (process[m] > PROPOSED && !(EACH(has_late, |)) \
            -> (record[m] == EXPELLED -> DOOMED : process[m] - PROPOSED) : late[m]); \
        process[m] = 0 } \
    :: d_step { /* commit-late */ late[m] && quorum -> \
        record[m] = (admits(m, late[m]) -> late[m] : record[m]); late[m] = 0 } \
    :: d_step { /* lose-late */ late[m] -> late[m] = 0 } \
    :: d_step { /* expel */ retained(m) && EACH(retained, +) > 1 && quorum -> \
        record[m] = EXPELLED; \
        process[m] = (process[m] > PROPOSED -> PROPOSED + 1 : process[m] != 0); \
        late[m] = (late[m] -> DOOMED : 0) } \
    :: d_step { /* forget */ record[m] == EXPELLED && !process[m] && !late[m] -> record[m] = 0 }

active proctype cluster() {
    do
    MEMBER_STEPS(0)
    MEMBER_STEPS(1)
#if SLOTS > 2
    MEMBER_STEPS(2)
#endif
#if SLOTS > 3
    MEMBER_STEPS(3)
#endif
#if SLOTS > 4
    MEMBER_STEPS(4)
#endif
    :: d_step { /* plan */ !plan && has_target && quorum -> plan = planned }
    :: d_step { /* commit-plan */ plan && quorum -> apply(plan) }
    :: d_step { /* leader-change */ plan -> orphan = plan; plan = 0 }
    :: d_step { /* commit-orphan */ orphan && quorum -> apply(orphan) }
    :: d_step { /* lose-orphan */ orphan -> orphan = 0 }

    /* As guards, these are evaluated once a state and not once a transition. */
    :: d_step { /* inside-window */ !(EACH(serves_inside, &&)) -> assert(false) }
    :: d_step { /* nobody-stranded */ !(EACH(fits, &&)) -> assert(false) }
    :: d_step { /* bounded-skew */ skewed(recorded) -> assert(false) }
    od
}
