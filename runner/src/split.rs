//! Cuts a launch's work-groups into dispatches: parts of a row, whole rows, or whole layers.

pub struct Splitter {
    groups: [u64; 3],
    max_count: [u64; 3],
    next: [u64; 3],
}

impl Splitter {
    pub fn new(groups: [u64; 3], max_count: [u64; 3]) -> Splitter {
        Splitter { groups, max_count, next: [0; 3] }
    }

    pub fn is_done(&self) -> bool {
        self.next[2] == self.groups[2]
    }

    /// The first group and the counts of the next dispatch, which has at most `budget` groups, and at least one.
    pub fn next(&mut self, budget: u64) -> Option<([u64; 3], [u64; 3])> {
        let first = self.next;
        if self.is_done() {
            return None;
        }
        let mut count = [1; 3];
        let mut room = budget.max(1);
        for dim in 0..3 {
            count[dim] = (self.groups[dim] - first[dim]).min(self.max_count[dim]).min(room);
            room /= count[dim];
            if count[dim] < self.groups[dim] || dim == 2 {
                self.advance(dim, count[dim]);
                break;
            }
        }
        Some((first, count))
    }

    fn advance(&mut self, dim: usize, count: u64) {
        self.next[dim] += count;
        if self.next[dim] == self.groups[dim] && dim < 2 {
            self.next[dim] = 0;
            self.advance(dim + 1, 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_runs_once_whatever_the_limits() {
        for max_count in [[100, 100, 100], [3, 100, 100], [100, 2, 1]] {
            for budgets in [[1, 1], [4, 1000], [1000, 3], [15, 36], [1000, 1000]] {
                let mut splitter = Splitter::new([7, 5, 3], max_count);
                let mut runs = [[[0; 7]; 5]; 3];
                for budget in budgets.into_iter().cycle() {
                    let Some((first, count)) = splitter.next(budget) else { break };
                    assert!(count.iter().product::<u64>() <= budget && (0..3).all(|dim| count[dim] <= max_count[dim]));
                    let along = |dim: usize| first[dim] as usize..(first[dim] + count[dim]) as usize;
                    let rows = runs[along(2)].iter_mut().flat_map(|layer| &mut layer[along(1)]);
                    rows.flat_map(|row| &mut row[along(0)]).for_each(|runs| *runs += 1);
                }
                assert_eq!(runs, [[[1; 7]; 5]; 3]);
            }
        }
    }

    #[test]
    fn a_launch_within_the_limits_is_one_dispatch() {
        let mut splitter = Splitter::new([7, 5, 3], [7, 5, 3]);
        assert_eq!(splitter.next(105), Some(([0; 3], [7, 5, 3])));
        assert_eq!(splitter.next(105), None);
    }
}
