//! An even sample of a sequence of unknown length.

/// Keeps between `size` items and twice as many, with the first and the last.
pub struct EvenSample<T> {
    size: usize,
    kept: Vec<T>,
    last: Option<T>,
    seen: u64,
    /// One item in two to this power is kept.
    halvings: u32,
}

impl<T> EvenSample<T> {
    pub fn new(size: usize) -> Self {
        Self { size, kept: Vec::new(), last: None, seen: 0, halvings: 0 }
    }

    pub fn add(&mut self, item: T) {
        self.last = None;
        if self.seen.trailing_zeros() >= self.halvings {
            self.kept.push(item);
        } else {
            self.last = Some(item);
        }
        self.seen += 1;
        if self.kept.len() > 2 * self.size {
            self.kept = std::mem::take(&mut self.kept).into_iter().step_by(2).collect();
            self.halvings += 1;
        }
    }

    /// In the order in which they were added.
    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.kept.iter().chain(&self.last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_even_and_keeps_both_ends() {
        for (length, step) in [(3, 1), (198, 1), (199, 2), (1000, 8)] {
            let mut sample = EvenSample::new(99);
            (0..length).for_each(|n| sample.add(n));
            let mut expected: Vec<_> = (0..length).step_by(step).chain([length - 1]).collect();
            expected.dedup();
            assert!(sample.items().eq(&expected));
        }
    }
}
