//! An estimate of what copying a table costs, at list prices for us-east-1. docs/cost.md has the same prices.

use serde::Serialize;

const GET_USD: f64 = 0.40 / 1e6;
const PUT_USD: f64 = 5.00 / 1e6;
const STORAGE_USD_PER_GB_MONTH: f64 = 0.023;
/// The worker has 1,769 MB.
const WORKER_USD_PER_SECOND: f64 = 0.000_016_666_7 * 1769.0 / 1024.0;
/// A guess on the slow side, for both passes over a file together.
const WORKER_BYTES_PER_SECOND: f64 = 10e6;
const WORKER_SECONDS_PER_FILE: f64 = 0.2;
/// An original is looked at before and after its copy is written, and read twice. Its copy is looked for once.
const GETS_PER_FILE: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CopyCost {
    /// To S3.
    pub requests: u64,
    /// For those requests and the worker's time.
    pub once_usd: f64,
    /// For storage, if the copies are as large as the originals.
    pub monthly_usd: f64,
}

impl CopyCost {
    pub fn of(files: u64, bytes: u64) -> Self {
        let (count, size) = (files as f64, bytes as f64);
        let seconds = count * WORKER_SECONDS_PER_FILE + size / WORKER_BYTES_PER_SECOND;
        Self {
            requests: files * (GETS_PER_FILE + 1),
            once_usd: count * (GETS_PER_FILE as f64 * GET_USD + PUT_USD) + seconds * WORKER_USD_PER_SECOND,
            monthly_usd: size / 1e9 * STORAGE_USD_PER_GB_MONTH,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_at_the_automatic_limit_costs_under_two_dollars() {
        let cost = CopyCost::of(100_000, 100_000_000_000);
        assert_eq!(
            format!("{} {:.2} {:.2}", cost.requests, cost.once_usd, cost.monthly_usd),
            "600000 1.56 2.30"
        );
    }
}
