-----------------------------------------------------------------------------
(* What follows is the same for every spec. It is written from Skewgate's   *)
(* docs/protocol.md, and has that page's headings and names.                *)

ASSUME JoinCheck \in {"commit", "request", "none"}
ASSUME RestartCheck \in {"commit", "request", "local", "none"}
ASSUME VersionSource \in {"recorded", "polled"}
ASSUME BumpGuard \in {"commit", "revision", "none"}
ASSUME BumpTarget \in {"lowest", "any", "chosen", "unanimous"}
ASSUME BumpCounts \in {"retained", "running", "all", "leader", "quorum"}
ASSUME BumpWakes \subseteq {"always", "register", "stop", "expel", "pin", "leader-change"}
ASSUME Granularity \in {"patch", "series"}
ASSUME Lowers \in {"true", "false", "pinned"}
ASSUME DiskUpgrade \in {"never", "start", "admission"}
ASSUME Floor \in {"bump", "migration", "none"}
ASSUME WorkersJoinCheck \in {"same", "commit", "request", "none"}
ASSUME WorkersRestartCheck \in {"same", "commit", "request", "local", "none"}
ASSUME WorkersBumpCounts \in {"retained", "running", "nobody"}
ASSUME WorkersOrder \in {"any", "voters-first", "workers-first"}
ASSUME Pins \in {"false", "hold", "lower", "true"}

VARIABLES
    member,   \* for each of Members, a record with the fields of FreeSlot
    version,  \* the cluster version
    floor,    \* the series that no binary or pin may be below, or None
    peak,     \* under ReplaysLog, the cluster's highest series so far
    pin,      \* the operator's ceiling, or None
    data,     \* the shared data's format, and whether its migration is under way
    plan,     \* the bump in flight, or None
    orphan,   \* a deposed leader's plan, or None
    asleep    \* whether the governor waits to be woken

cluster  == <<version, floor, peak>>
governor == <<plan, orphan, asleep>>
vars     == <<member, cluster, pin, data, governor>>

Down == [is |-> "down"]

FreeSlot ==
    [record   |-> None,   \* the binary that it last registered
     expelled |-> FALSE,
     process  |-> Down,   \* or "asking", "proposed" or "running", with its binary
     late     |-> None,   \* a request that outlived its process
     learnt   |-> None,   \* the cluster version on its disk
     format   |-> None]   \* the series that its disk is written in

-----------------------------------------------------------------------------
(* Terms *)

Range(list) == {list[i] : i \in DOMAIN list}
Places(list) == [x \in Range(list) |-> CHOOSE i \in DOMAIN list : list[i] = x]

ReleasePlace == Places(Releases)
SeriesPlace  == Places(Series)

Older(v, w) == ReleasePlace[v] < ReleasePlace[w]    \* of releases
Below(s, t) == SeriesPlace[s] < SeriesPlace[t]      \* of series
LowerSeries(v, w) == Below(SeriesOf[v], SeriesOf[w])

LowestRelease(set) == CHOOSE v \in set : \A w \in set : ~Older(w, v)
LowestSeries(set)  == CHOOSE s \in set : \A t \in set : ~Below(t, s)
HighestSeries(set) == IF set \subseteq {None} THEN None
                      ELSE CHOOSE s \in set \ {None} : \A t \in set \ {None} : ~Below(s, t)

Hops == Minors \cup {[from |-> b.from, to |-> b.to, steps |-> 1] : b \in Bridges}

Follows(t, s) == [from |-> s, to |-> t, steps |-> 1] \in Hops

RECURSIVE Leads(_, _, _)
Leads(s, t, steps) ==
    s = t \/ \E hop \in Hops : /\ hop.from = s
                               /\ hop.steps <= steps
                               /\ Leads(hop.to, t, steps - hop.steps)

\* The series that are within reach of each. A window of None is "any".
Reach == [s \in Range(Series) |->
            {t \in Range(Series) : IF Window = None THEN ~Below(t, s) ELSE Leads(s, t, Window)}]

Unflagged(v) == [release |-> v, flagged |-> FALSE]
Own(binary) == SeriesOf[binary.release]

Binaries == {b \in [release : Range(Releases), flagged : BOOLEAN] :
                b.flagged => Own(b) \in NextClusterVersionCompatible}

Voters == Members \ Workers
RoleOf(m) == IF m \in Workers THEN Workers ELSE Voters

\* A lag of None is "any".
MayLag(s, t) == IF WorkersLag = None THEN Below(s, t) ELSE Leads(s, t, WorkersLag)

InWindow(m, binary, series) ==
    \/ Own(binary) \in Reach[series]
    \/ binary.flagged /\ Follows(series, Own(binary))
    \/ m \in Workers /\ MayLag(Own(binary), series)

TooOld(m, binary, series) == Below(Own(binary), series) /\ ~InWindow(m, binary, series)

\* Of a function from some members to their binaries.
SkewIsBounded(records) ==
    LET of(role) == {Own(records[m]) : m \in role \cap DOMAIN records}
        covered  == of(IF WorkersLag = 0 THEN Members ELSE Voters)
    IN  /\ \A s, t \in covered : Below(s, t) => t \in Reach[s]
        /\ Window = 1 => Cardinality(covered) <= 2
        /\ \A v \in of(Voters), w \in of(Workers) :
            /\ WorkersOrder = "voters-first" => ~Below(v, w)
            /\ WorkersOrder = "workers-first" => ~Below(w, v)

JoinCheckOf(m) == IF m \in Workers /\ WorkersJoinCheck # "same" THEN WorkersJoinCheck ELSE JoinCheck
RestartCheckOf(m) ==
    IF m \in Workers /\ WorkersRestartCheck # "same" THEN WorkersRestartCheck ELSE RestartCheck

Current  == SeriesOf[version]
Retained == {m \in Members : member[m].record # None /\ ~member[m].expelled}
Running  == {m \in Retained : member[m].process.is = "running"}
Binary(m) == member[m].process.binary
Records(set) == {member[m].record : m \in set}

UnderFloor(series) == floor # None /\ Below(series, floor)

-----------------------------------------------------------------------------
(* A member that is cut off *)

IsCutOff(m) == CutsOff /\ member[m].process # Down /\ TooOld(m, Binary(m), Current)

\* The retained members that are running, as far as the others can tell.
Heard == {m \in Running : ~IsCutOff(m)}

IsMajority(set) == Voters = {} \/ 2 * Cardinality(set \cap Voters) > Cardinality(Retained \cap Voters)
Quorum == IsMajority({m \in Retained : member[m].process # Down /\ ~IsCutOff(m)})

-----------------------------------------------------------------------------
(* Admission *)

Passes(m, binary, v) ==
    InWindow(m, binary, SeriesOf[v]) \/ (~UpperBound /\ Below(SeriesOf[v], Own(binary)))

Admissible(m, binary) ==
    /\ Passes(m, binary, version)
    /\ ~UnderFloor(Own(binary))
    /\ SkewCheck => SkewIsBounded([n \in Retained \cup {m} |-> IF n = m THEN binary ELSE member[n].record])

\* The registry's answer to a request, as it is applied.
Accepted(m, request) == ~member[m].expelled /\ (request.judged => Admissible(m, request.binary))

Proposed(binary, judged) == [is |-> "proposed", binary |-> binary, judged |-> judged]

\* A member's slot once the registry has recorded this binary.
Recorded(m, slot, binary) ==
    [slot EXCEPT !.record = binary,
                 !.learnt = IF slot.record = None /\ RestartCheckOf(m) = "local" THEN version ELSE @]

\* The same, for a live process, which then runs.
Admitted(m, slot, binary) ==
    [Recorded(m, slot, binary) EXCEPT
        !.process = [is |-> "running", binary |-> binary],
        !.format  = IF DiskUpgrade = "never" THEN @ ELSE Own(binary),
        !.late    = IF @ # None /\ FenceIncarnations THEN [@ EXCEPT !.superseded = TRUE, !.judged = FALSE] ELSE @]

-----------------------------------------------------------------------------
(* What a disk remembers *)

Learns(m) == RestartCheckOf(m) = "local" \/ DiskCheck \/ BumpPrepare

DiskAccepts(m, binary) ==
    /\ member[m].learnt # None => Passes(m, binary, member[m].learnt)
    /\ member[m].format # None => ~Below(Own(binary), member[m].format)
    /\ peak # None => ~TooOld(m, binary, peak)

\* What a disk has once its member hears the cluster version. A prepared target stays.
OnHearing(learnt) == IF BumpPrepare /\ learnt # None /\ Older(version, learnt) THEN learnt ELSE version

HasNews(m) == Learns(m) /\ m \in Heard /\ member[m].learnt # OnHearing(member[m].learnt)

-----------------------------------------------------------------------------
(* Migrations and the floor *)

Reached(v) == {s \in Migrations : ~Below(SeriesOf[v], s)}
Due == {s \in Reached(version) : data.format = None \/ Below(data.format, s)}
MigrationIsPending == data.migrating \/ Due # {}
CanMigrateTo(series) == Quorum /\ \E m \in Heard : ~Below(Own(Binary(m)), series)

-----------------------------------------------------------------------------
(* The governor's targets *)

VoterGroups ==
    CASE BumpCounts = "retained" -> {Retained \cap Voters}
      [] BumpCounts = "running"  -> {Heard \cap Voters}
      [] BumpCounts = "all"      -> {{m \in Voters : member[m].record # None}}
      [] BumpCounts = "leader"   -> {{m} : m \in Heard \cap Voters}
      [] BumpCounts = "quorum"   -> {group \in SUBSET (Heard \cap Voters) : IsMajority(group)}

CountedWorkers ==
    CASE WorkersBumpCounts = "retained" -> Retained \cap Workers
      [] WorkersBumpCounts = "running"  -> Heard \cap Workers
      [] WorkersBumpCounts = "nobody"   -> {}

\* Each set of members that the governor may count. Nobody chooses among them.
Groups == {voters \cup CountedWorkers : voters \in VoterGroups} \ {{}}

IsPolled(m) == VersionSource = "polled" /\ m \in Retained

Differs(v, w) == IF Granularity = "patch" THEN v # w ELSE SeriesOf[v] # SeriesOf[w]
Capped(v) == IF pin # None /\ Older(pin, v) THEN pin ELSE v

Read(m) == IF IsPolled(m) THEN Binary(m) ELSE member[m].record

Candidates(group) ==
    LET versions == {Read(m).release : m \in group} IN
    CASE BumpTarget \in {"lowest", "unanimous"} ->
            {v \in {Capped(LowestRelease(versions))} :
                /\ \A m \in group : Passes(m, Read(m), v)
                /\ BumpTarget = "unanimous" => Cardinality({SeriesOf[w] : w \in versions}) = 1}
      [] BumpTarget = "any" ->
            {v \in {Capped(w) : w \in versions} :
                \A m \in group : Differs(Read(m).release, version) /\ Passes(m, Read(m), version)}
      [] BumpTarget = "chosen" ->
            {v \in {Capped(w) : w \in Range(Releases)} :
                \A m \in group : Passes(m, Read(m), v) /\ ~LowerSeries(Read(m).release, v)}

TargetsOf(group) ==
    IF \E m \in group : IsPolled(m) /\ m \notin Heard THEN {}
    ELSE {v \in Candidates(group) :
            /\ Differs(v, version)
            /\ LowerSeries(v, version) =>
                Lowers = "true" \/ (Lowers = "pinned" /\ pin # None /\ SeriesOf[pin] = SeriesOf[v])
            /\ LowerSeries(version, v) => ~MigrationIsPending
            /\ ~UnderFloor(SeriesOf[v])}

Targets == UNION {TargetsOf(group) : group \in Groups}

EveryGroupHasOneOf(wanted) == Groups # {} /\ \A group \in Groups : TargetsOf(group) \cap wanted # {}

-----------------------------------------------------------------------------
(* A bump in two phases *)

HasStored(m, target) == member[m].learnt # None /\ ~LowerSeries(member[m].learnt, target)

IsPrepared(target) ==
    BumpPrepare => \A m \in (IF BumpCounts = "running" THEN Heard ELSE Retained) : HasStored(m, target)

-----------------------------------------------------------------------------
(* A governor that sleeps, and plans that go stale *)

GovernorSleeps == "always" \notin BumpWakes

Wake(event) == asleep' = (asleep /\ event \notin BumpWakes)

Voided(p) == IF p # None /\ BumpGuard = "revision" THEN [p EXCEPT !.stale = TRUE] ELSE p

\* What it does to the governor when the registry accepts a change.
Revise(event) == plan' = Voided(plan) /\ orphan' = Voided(orphan) /\ Wake(event)

\* The cluster version once plan p is applied.
Outcome(p) ==
    CASE BumpGuard = "none"     -> p.target
      [] BumpGuard = "revision" -> IF p.stale THEN version ELSE p.target
      [] BumpGuard = "commit"   ->
            IF p.target \in Targets THEN p.target
            ELSE IF Targets = {} \/ BumpTarget = "chosen" \/ BumpPrepare THEN version
            ELSE LowestRelease(Targets)

Apply(p) ==
    /\ p # None /\ Quorum /\ IsPrepared(p.target)
    /\ version' = Outcome(p)
    /\ floor' = IF Floor = "bump" THEN HighestSeries(Reached(version') \cup {floor}) ELSE floor
    /\ peak' = IF ReplaysLog THEN HighestSeries({peak, SeriesOf[version']}) ELSE peak

-----------------------------------------------------------------------------
(* Steps *)

Founder(m) ==
    [FreeSlot EXCEPT
        !.record  = Unflagged(Bootstrap),
        !.process = [is |-> "running", binary |-> Unflagged(Bootstrap)],
        !.learnt  = IF Learns(m) THEN Bootstrap ELSE None,
        !.format  = IF DiskUpgrade = "never" THEN None ELSE SeriesOf[Bootstrap]]

Init ==
    /\ member = [m \in Members |-> IF m \in Founders THEN Founder(m) ELSE FreeSlot]
    /\ version = Bootstrap
    /\ floor = IF Floor = "none" THEN None ELSE HighestSeries(Reached(Bootstrap))
    /\ peak = IF ReplaysLog THEN SeriesOf[Bootstrap] ELSE None
    /\ pin = None
    /\ data = [format |-> HighestSeries(Reached(Bootstrap)), migrating |-> FALSE]
    /\ plan = None /\ orphan = None
    /\ asleep = GovernorSleeps

\* start: a process begins. If its disk refuses the binary, nothing changes.
Start(m, binary) ==
    LET joins == member[m].record = None
        check == IF joins THEN JoinCheckOf(m) ELSE RestartCheckOf(m)
        slot  == [member[m] EXCEPT !.format = IF DiskUpgrade = "start" /\ ~joins THEN Own(binary) ELSE @]
    IN  /\ member[m].process = Down /\ ~member[m].expelled
        /\ CASE ~DiskAccepts(m, binary) ->
                    UNCHANGED <<member, governor>>
             [] DiskAccepts(m, binary) /\ check = "local" ->
                    member' = [member EXCEPT ![m] = Admitted(m, slot, binary)] /\ Revise("register")
             [] OTHER ->
                    /\ member' = [member EXCEPT ![m] = [slot EXCEPT !.process =
                            IF check = "request" THEN [is |-> "asking", binary |-> binary]
                            ELSE Proposed(binary, check = "commit")]]
                    /\ UNCHANGED governor
        /\ UNCHANGED <<cluster, pin, data>>

\* check: a request is judged before it is proposed.
Check(m) ==
    /\ member[m].process.is = "asking"
    /\ member' = [member EXCEPT ![m].process =
                    IF Admissible(m, Binary(m)) THEN Proposed(Binary(m), FALSE) ELSE Down]
    /\ UNCHANGED <<cluster, pin, data, governor>>

\* commit: a live process's request is applied.
Commit(m) ==
    /\ member[m].process.is = "proposed" /\ Quorum
    /\ IF Accepted(m, member[m].process)
       THEN /\ member' = [member EXCEPT ![m] = [Admitted(m, @, Binary(m)) EXCEPT
                            !.learnt = IF DiskCheck \/ BumpPrepare THEN OnHearing(@) ELSE @]]
            /\ Revise("register")
       ELSE member' = [member EXCEPT ![m].process = Down] /\ UNCHANGED governor
    /\ UNCHANGED <<cluster, pin, data>>

\* stop: a process ends. Its request may live on.
Stop(m) ==
    LET process == member[m].process
        livesOn == /\ process.is = "proposed" /\ member[m].late = None
                   /\ Cardinality({n \in Members : member[n].late # None}) < LateRequests
        request == [binary |-> process.binary, judged |-> process.judged, superseded |-> FALSE]
    IN  /\ process # Down
        /\ member' = [member EXCEPT ![m].process = Down, ![m].late = IF livesOn THEN request ELSE @]
        /\ IF process.is = "running" THEN Wake("stop") ELSE UNCHANGED asleep
        /\ UNCHANGED <<cluster, pin, data, plan, orphan>>

\* commit-late: a dead process's request is applied.
CommitLate(m) ==
    LET request == member[m].late
        slot    == [member[m] EXCEPT !.late = None]
    IN  /\ request # None /\ Quorum
        /\ IF ~request.superseded /\ Accepted(m, request)
           THEN member' = [member EXCEPT ![m] = Recorded(m, slot, request.binary)] /\ Revise("register")
           ELSE member' = [member EXCEPT ![m] = slot] /\ UNCHANGED governor
        /\ UNCHANGED <<cluster, pin, data>>

\* lose-late
LoseLate(m) ==
    /\ member[m].late # None
    /\ member' = [member EXCEPT ![m].late = None]
    /\ UNCHANGED <<cluster, pin, data, governor>>

\* expel: the process may live on.
Expel(m) ==
    /\ Expels /\ m \in Retained /\ Retained \cap RoleOf(m) # {m} /\ Quorum
    /\ member' = [member EXCEPT ![m].expelled = TRUE]
    /\ Revise("expel")
    /\ UNCHANGED <<cluster, pin, data>>

\* forget: the slot is free for a new member.
Forget(m) ==
    /\ member[m].expelled /\ member[m].process = Down /\ member[m].late = None
    /\ BumpCounts = "all" => m \in Workers
    /\ member' = [member EXCEPT ![m] = FreeSlot]
    /\ UNCHANGED <<cluster, pin, data, governor>>

\* learn: a member stores the cluster version, and stops unless it passes against that.
Learn(m) ==
    /\ HasNews(m)
    /\ IF Passes(m, Binary(m), version)
       THEN member' = [member EXCEPT ![m].learnt = version] /\ UNCHANGED asleep
       ELSE member' = [member EXCEPT ![m].learnt = version, ![m].process = Down] /\ Wake("stop")
    /\ UNCHANGED <<cluster, pin, data, plan, orphan>>

\* plan: the governor, or under "chosen" an operator, proposes a bump.
Plan(target) ==
    /\ plan = None /\ ~asleep /\ Quorum /\ target \in Targets
    /\ plan' = [target |-> target, stale |-> FALSE]
    /\ asleep' = GovernorSleeps
    /\ UNCHANGED <<member, cluster, pin, data, orphan>>

\* prepare: a member stores the plan's target, or vetoes it.
Prepare(m) ==
    /\ BumpPrepare /\ plan # None /\ m \in Heard /\ ~HasStored(m, plan.target)
    /\ IF Passes(m, Binary(m), plan.target)
       THEN member' = [member EXCEPT ![m].learnt = plan.target] /\ UNCHANGED plan
       ELSE plan' = None /\ UNCHANGED member
    /\ UNCHANGED <<cluster, pin, data, orphan, asleep>>

\* sleep: the governor looks, and finds nothing to do.
Sleep ==
    /\ GovernorSleeps /\ ~asleep /\ plan = None /\ Quorum
    /\ ~EveryGroupHasOneOf(Range(Releases))
    /\ asleep' = TRUE
    /\ UNCHANGED <<member, cluster, pin, data, plan, orphan>>

\* commit-plan
CommitPlan ==
    /\ Apply(plan)
    /\ plan' = None
    /\ orphan' = IF version' = version THEN orphan ELSE Voided(orphan)
    /\ UNCHANGED <<member, pin, data, asleep>>

\* migrate: the lowest migration that is due begins.
Migrate ==
    /\ ~data.migrating /\ Due # {} /\ CanMigrateTo(LowestSeries(Due))
    /\ data' = [format |-> LowestSeries(Due), migrating |-> TRUE]
    /\ UNCHANGED <<member, cluster, pin, governor>>

\* finish-migration
FinishMigration ==
    /\ data.migrating /\ CanMigrateTo(data.format)
    /\ data' = [data EXCEPT !.migrating = FALSE]
    /\ floor' = IF Floor = "migration" THEN data.format ELSE floor
    /\ asleep' = FALSE
    /\ UNCHANGED <<member, version, peak, pin, plan, orphan>>

\* leader-change: any plan becomes the orphan, and the new governor may wake.
LeaderChange ==
    /\ LeaderChanges
    /\ plan # None \/ (asleep /\ "leader-change" \in BumpWakes)
    /\ plan' = None
    /\ orphan' = IF plan = None THEN orphan ELSE plan
    /\ asleep' = (GovernorSleeps /\ "leader-change" \notin BumpWakes)
    /\ UNCHANGED <<member, cluster, pin, data>>

\* commit-orphan
CommitOrphan ==
    /\ Apply(orphan)
    /\ orphan' = None
    /\ plan' = IF version' = version THEN plan ELSE Voided(plan)
    /\ UNCHANGED <<member, pin, data, asleep>>

\* lose-orphan
LoseOrphan ==
    /\ orphan # None /\ orphan' = None
    /\ UNCHANGED <<member, cluster, pin, data, plan, asleep>>

\* pin: an operator holds the cluster version, or asks for the series before it.
Pin(v) ==
    /\ pin = None /\ Quorum /\ ~UnderFloor(SeriesOf[v])
    /\ \/ Pins \in {"hold", "true"} /\ v = version
       \/ Pins \in {"lower", "true"} /\ Follows(Current, SeriesOf[v])
    /\ pin' = v
    /\ Revise("pin")
    /\ UNCHANGED <<member, cluster, data>>

\* unpin
Unpin ==
    /\ pin # None /\ Quorum
    /\ pin' = None
    /\ Revise("pin")
    /\ UNCHANGED <<member, cluster, data>>

Next ==
    \/ \E m \in Members :
        \/ \E binary \in Binaries : Start(m, binary)
        \/ Check(m) \/ Commit(m) \/ Stop(m) \/ CommitLate(m) \/ LoseLate(m)
        \/ Expel(m) \/ Forget(m) \/ Learn(m) \/ Prepare(m)
    \/ \E v \in Range(Releases) : Plan(v) \/ Pin(v)
    \/ Sleep \/ CommitPlan \/ Migrate \/ FinishMigration
    \/ LeaderChange \/ CommitOrphan \/ LoseOrphan \/ Unpin

Spec == Init /\ [][Next]_vars

\* TLC's symmetry is sound only while no liveness property is checked.
AnyNames == Permutations(Voters) \cup Permutations(Workers)

-----------------------------------------------------------------------------
(* Safety properties *)

\* The series that the pin and the flagged among these binaries ask the cluster to stay at or fall to.
Asked(binaries) ==
    {Own(b) : b \in {c \in binaries : c.flagged}} \cup (IF pin = None THEN {} ELSE {SeriesOf[pin]})

\* inside-window
InsideWindow == \A m \in Running : InWindow(m, Binary(m), Current)

\* nobody-stranded
NobodyStranded == \A m \in Retained : InWindow(m, member[m].record, Current) /\ ~UnderFloor(Own(member[m].record))

\* bounded-skew
BoundedSkew == SkewIsBounded([m \in Retained |-> member[m].record])

\* no-unasked-downgrade
NoUnaskedDowngrade ==
    [][LowerSeries(version', version) =>
        BumpTarget = "chosen" \/ \E s \in Asked(Records(Retained)) : ~Below(SeriesOf[version'], s)]_vars

\* can-restart
CanRestart == \A m \in Retained : \E b \in Binaries :
                InWindow(m, b, Current) /\ ~UnderFloor(Own(b)) /\ DiskAccepts(m, b)

\* can-roll-back
CanRollBack ==
    Current \in Asked(Records(Retained)) =>
        \A m \in Running : HasNews(m) \/ DiskAccepts(m, Unflagged(version))

\* data-readable
DataReadable ==
    data.format # None =>
        \A b \in Records(Retained) \cup {Binary(m) : m \in Running} : ~Below(Own(b), data.format)

-----------------------------------------------------------------------------
(* Liveness properties. Each carries its own fairness, since what an        *)
(* operator is assumed to ask for depends on the property.                  *)

\* The targets that count, for a property that waits for a move "up" or "down".
Wanted(way) ==
    {v \in Range(Releases) :
        BumpTarget = "chosen" => IF way = "up" THEN LowerSeries(version, v) ELSE LowerSeries(v, version)}

GovernorStep(way) ==
    \/ \E v \in Wanted(way) : Plan(v) /\ EveryGroupHasOneOf(Wanted(way))
    \/ \E m \in Members : Prepare(m)
    \/ Sleep \/ CommitPlan \/ Migrate \/ FinishMigration

\* The governor is weakly fair. In the end the leader stays, and only wanted bumps are planned.
Fairness(way) ==
    /\ WF_vars(GovernorStep(way))
    /\ <>[][~LeaderChange /\ \A v \in Range(Releases) \ Wanted(way) : ~Plan(v)]_vars

\* In the end nobody starts, stops, is expelled or is forgotten, and the pin is left alone.
Calm == <>[][UNCHANGED <<Retained, pin, [m \in Members |-> member[m].process]>>]_vars

\* Each property says that this cannot be so while its premise lasts for ever.
StaysPut == <>[][UNCHANGED Current]_vars

IsUpgraded(binary) == Own(binary) \in Reach[Current] \ {Current}

\* The members that a premise looks at.
Awaited == IF WorkersBumpCounts = "nobody" THEN Retained \cap Voters ELSE Retained

AllRunUpgraded == pin = None /\ Awaited \subseteq Running /\ \A m \in Awaited : IsUpgraded(Binary(m))

AllRecordedUpgraded ==
    /\ pin = None /\ ~MigrationIsPending
    /\ IF BumpCounts \in {"running", "leader", "quorum"} THEN IsMajority(Heard) ELSE Quorum
    /\ Voters = {} => CountedWorkers # {}
    /\ \A b \in Records(Awaited) : IsUpgraded(b)

AllFitAFall ==
    LET series == LowestSeries(Asked({Binary(m) : m \in Awaited \cap Running}) \cup {Current})
    IN  Awaited \subseteq Running /\ series # Current /\ \A m \in Awaited : InWindow(m, Binary(m), series)

\* eventually-bumps
EventuallyBumps == Fairness("up") /\ Calm /\ StaysPut => []<>~AllRunUpgraded

\* bumps-despite-churn
BumpsDespiteChurn == Fairness("up") /\ StaysPut => []<>~AllRecordedUpgraded

\* eventually-lowers
EventuallyLowers == Fairness("down") /\ Calm /\ StaysPut => []<>~AllFitAFall
=============================================================================
