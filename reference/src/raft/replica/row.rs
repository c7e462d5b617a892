//! How a value is stored in the table.
//!
//! Until the cluster has a data format, a row is the value itself. From then on it has a header that
//! names the series whose format it is in, and that no binary of an earlier series can read.

use bytes::Bytes;

use crate::core::version::Series;

/// Drawn at random, so that no value from before there were headers begins with it.
const MARK: [u8; 16] = *b"\xc1\x9e\x05\x7b\xf6\x32\x8a\xd4\x61\x0f\xb8\xe3\x4c\x97\x2d\xfa";
const BEFORE_ANY: Series = Series::new(0, 0);

pub(in crate::raft) fn encode(format: Option<Series>, value: Bytes) -> Bytes {
    // A value that would pass for a header is given one.
    match format.or(value.starts_with(&MARK).then_some(BEFORE_ANY)) {
        Some(series) => {
            let header = postcard::to_extend(&series, MARK.to_vec());
            [&header.expect("a series always serialises"), &value[..]]
                .concat()
                .into()
        }
        None => value,
    }
}

/// The same value, stored in `format`.
pub(in crate::raft) fn rewrite(format: Option<Series>, row: &Bytes) -> Bytes {
    encode(format, row.slice_ref(decode(row).1))
}

/// The row's format, and its value.
pub(in crate::raft) fn decode(row: &[u8]) -> (Option<Series>, &[u8]) {
    let rest = row.strip_prefix(&MARK);
    match rest.and_then(|it| postcard::take_from_bytes(it).ok()) {
        Some((series, value)) => (Some(series), value),
        None => (None, row),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_reads_back_in_every_format() {
        let lookalike = encode(Some(Series::new(9, 9)), "x".into());
        for value in [
            Bytes::new(),
            "plain".into(),
            MARK.to_vec().into(),
            lookalike,
        ] {
            for format in [None, Some(Series::new(1, 1))] {
                let row = encode(format, value.clone());
                let (found, read) = decode(&row);
                assert_eq!(
                    (found.filter(|&it| it != BEFORE_ANY), read),
                    (format, &value[..])
                );
            }
        }
        assert_eq!(encode(None, "plain".into()), "plain");
    }
}
