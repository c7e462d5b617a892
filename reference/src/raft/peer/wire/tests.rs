//! Members of two releases meet in every upgrade, so the bytes of a message never change.

use super::*;
use crate::raft::replica::entry::{Action, Applied, Payload, Proposal, Seats};

fn line<T: Serialize + DeserializeOwned>(name: &str, value: T) -> String {
    let bytes = format::encode(&value);
    assert_eq!(
        format::encode(&format::decode::<T>(name, &bytes).unwrap()),
        bytes
    );
    format!("{name} {bytes:x}\n")
}

/// Neighbouring fields differ, so that swapping two shows.
#[test]
fn messages_are_as_format_1_wrote_them() {
    let position = Position {
        term: 1,
        leader: 2,
        index: 3,
    };
    let (last, from) = (
        Some(position),
        Ballot {
            term: 4,
            candidate: 5,
            won: true,
        },
    );
    let by = Process { id: 6, starts: 7 };
    let sender = Sender {
        cluster: 8,
        process: by,
    };
    let recipient = Recipient {
        id: 9,
        run: 28,
        incarnation: 10,
        held: 11,
    };
    let (transfer, chunks, bytes) = (12, 13, || Bytes::from("b"));
    let pairs = || vec![("k".to_owned(), bytes())];
    let seats = Seats {
        voters: vec![[14].into()],
        addresses: [(15, "a".into())].into(),
    };
    let payloads = [
        Payload::Blank,
        Payload::Seats(seats.clone()),
        Payload::Proposal(bytes()),
    ];
    let entries = payloads.map(|payload| Entry { position, payload }).into();
    let canvass = || Canvass {
        ballot: from,
        last,
        is_hand_over: false,
    };
    let mut history = History::default();
    history.pass(position, Some(27));
    let state = State {
        applied: last,
        seats,
        seats_position: None,
        registry: bytes(),
        addresses: [(16, "c".into())].into(),
        size: 17,
        history: history.clone(),
        pin_revision: 0,
    };
    let report = Report {
        cluster: 18,
        id: 19,
        run: 29,
        serving: true,
        leader: Some((20, "d".into())),
        term: 21,
        log_index: 22,
        applied_index: 23,
        size: 24,
        held: 25,
        dismissal: Some(bytes()),
        history,
        is_extended: false,
    };
    let request = |name, it: Request| line(name, Message::Request(sender, recipient, it.into()));
    let gate = Action::Gate {
        command: bytes(),
        address: "e".into(),
    };
    let lines = [
        line("hello", Message::Hello(Some(sender))),
        request(
            "append",
            Request::Append(Append {
                from,
                previous: last,
                entries,
                committed: None,
            }),
        ),
        request("vote", Request::Vote(canvass())),
        request("pre-vote", Request::PreVote(canvass())),
        request("hand-over", Request::HandOver { from, to: 26, last }),
        request(
            "chunk",
            Request::SnapshotChunk {
                transfer,
                chunks,
                pairs: pairs(),
            },
        ),
        request(
            "end",
            Request::SnapshotEnd {
                transfer,
                chunks,
                from,
                state,
            },
        ),
        request("propose", Request::Propose(bytes())),
        request("read-index", Request::ReadIndex),
        line("report", report),
        line(
            "voted",
            Voted {
                ballot: from,
                granted: false,
                last,
            },
        ),
        line(
            "appended",
            [
                Appended::All,
                Appended::UpTo(last),
                Appended::Conflict,
                Appended::Outvoted(from),
            ],
        ),
        line(
            "proposals",
            [gate, Action::Put(pairs())].map(|action| Proposal { by, action }),
        ),
        line(
            "applied",
            [Applied::Done, Applied::Gate(bytes()), Applied::Fenced],
        ),
        line("greeting", Message::Greeting(Some(sender), 30)),
        request(
            "early-append",
            Request::EarlyAppend {
                append: Append {
                    from,
                    previous: last,
                    entries: Vec::new(),
                    committed: None,
                },
                synced: 32,
                sent_ahead: [(33, 34)].into(),
            },
        ),
        request(
            "ahead",
            Request::Ahead {
                ticket: 35,
                proposal: bytes(),
            },
        ),
        request(
            "propose-pin",
            Request::ProposePin {
                proposal: bytes(),
                revision: 36,
            },
        ),
    ];
    let stored = concat!(
        include_str!("../../../../tests/data/format-1-messages.txt"),
        include_str!("../../../../tests/data/format-1-extended-messages.txt")
    );
    assert_eq!(lines.concat(), stored.replace('\r', ""));
}
