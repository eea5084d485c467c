//! An object as a delta against another, in the sense of git's packs: ranges to copy from the base,
//! and bytes to insert.

use std::ops::Range;

use memchr::memmem;

/// This many bytes must match for a range of the base to be copied.
const MIN_MATCH: usize = 32;

/// Each search may read the whole base, so their number is limited. What is left is inserted.
const MAX_SEARCHES: usize = 256;

enum Instruction {
    Copy(Range<usize>),
    Insert(Vec<u8>),
}

pub struct PackDelta {
    base_size: usize,
    size: usize,
    instructions: Vec<Instruction>,
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.chunks_exact(256).zip(b.chunks_exact(256)).take_while(|(a, b)| a == b);
    let start = 256 * blocks.count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}

impl PackDelta {
    /// `None` if it would save less than half of `target`.
    pub fn between(base: &[u8], target: &[u8]) -> Option<Self> {
        u32::try_from(base.len()).ok()?;
        let (mut instructions, mut rest) = (Vec::new(), target);
        let mut position = 0;
        let mut copied = 0;
        let mut step = MIN_MATCH;
        for _ in 0..MAX_SEARCHES {
            let Some(wanted) = rest.get(..MIN_MATCH) else { break };
            let ahead = memmem::find(&base[position..], wanted).map(|at| position + at);
            if let Some(start) = ahead.or_else(|| memmem::find(&base[..position], wanted)) {
                let length = common_prefix(&base[start..], rest);
                (position, copied, step) = (start + length, copied + length, MIN_MATCH);
                instructions.push(Instruction::Copy(start..position));
                rest = &rest[length..];
            } else {
                // Growing steps get past a long run of new text in few searches.
                let (new, after) = rest.split_at(step.min(rest.len()));
                instructions.push(Instruction::Insert(new.to_vec()));
                (rest, step) = (after, step + step / 2);
            }
        }
        instructions.push(Instruction::Insert(rest.to_vec()));
        let (base_size, size) = (base.len(), target.len());
        (copied > size / 2).then_some(Self { base_size, size, instructions })
    }

    pub fn apply(&self, base: &[u8]) -> Vec<u8> {
        let pieces = self.instructions.iter().map(|instruction| match instruction {
            Instruction::Copy(range) => &base[range.clone()],
            Instruction::Insert(bytes) => bytes,
        });
        pieces.collect::<Vec<_>>().concat()
    }

    /// The "deltified representation" of gitformat-pack(5).
    pub fn encode(&self) -> Vec<u8> {
        const MAX_COPY: usize = 0xffff;
        const COPY_WITH_4_BYTE_OFFSET_AND_2_BYTE_SIZE: u8 = 0b1011_1111;
        let mut out = Vec::new();
        for mut size in [self.base_size, self.size] {
            while size >= 0x80 {
                out.push(size as u8 | 0x80);
                size >>= 7;
            }
            out.push(size as u8);
        }
        for instruction in &self.instructions {
            match instruction {
                Instruction::Copy(range) => {
                    for start in range.clone().step_by(MAX_COPY) {
                        out.push(COPY_WITH_4_BYTE_OFFSET_AND_2_BYTE_SIZE);
                        out.extend((start as u32).to_le_bytes());
                        out.extend((MAX_COPY.min(range.end - start) as u16).to_le_bytes());
                    }
                }
                Instruction::Insert(bytes) => {
                    for chunk in bytes.chunks(0x7f) {
                        out.push(chunk.len() as u8);
                        out.extend(chunk);
                    }
                }
            }
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delta_gives_its_target_and_is_about_as_big_as_the_edits() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..200 {
            let mut base = vec![0; random.usize(20_000..200_000)];
            random.fill(&mut base);
            let (mut target, edits) = (base.clone(), random.usize(1..10));
            for _ in 0..edits {
                let at = random.usize(..target.len() - 300);
                let new = Vec::from_iter((0..random.usize(..300)).map(|_| random.u8(..)));
                target.splice(at..at + random.usize(..300), new);
            }
            let delta = PackDelta::between(&base, &target).unwrap();
            assert!(delta.apply(&base) == target);
            assert!(delta.encode().len() < 100 + 600 * edits);
        }
    }

    #[test]
    fn unrelated_or_tiny_objects_get_no_delta() {
        assert!(PackDelta::between(&[1; 5000], &[2; 5000]).is_none());
        assert!(PackDelta::between(b"", b"").is_none());
        assert!(PackDelta::between(b"short", b"short").is_none());
    }
}
