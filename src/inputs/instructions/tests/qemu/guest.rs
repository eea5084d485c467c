//! A static RISC-V program that runs one instruction in many states, and prints each new state.

use std::{fs, ops::Range, os::unix::fs::PermissionsExt, process::Command};

const START: u64 = 0x10_0000;
const LOAD_REGISTERS: u64 = START + 0x100;
const SAVE_REGISTERS: u64 = START + 0x200;
/// A jump of any distance fits.
pub const CODE: Range<u64> = START + 0x1000..START + 0x20_0000;
const DATA: u64 = CODE.end;

/// Each run has a block of data: eight bytes for each register, then the memory that it may use.
const REGISTER_BYTES: u64 = 32 * 8;
pub const MEMORY_BYTES: u64 = 32;
const BLOCK_BYTES: u64 = REGISTER_BYTES + MEMORY_BYTES;

const EXTENSIONS: [&str; 13] = [
    "zba", "zbb", "zbc", "zbs", "zbkb", "zbkc", "zbkx", "zknd", "zkne", "zknh", "zksed", "zksh",
    "c",
];
const ECALL: u32 = 0x73;
/// Hold the address to return to, and that of the block.
const LINK: u32 = 30;
const BLOCK: u32 = 31;

#[derive(Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub registers: Vec<u64>,
    pub memory: Vec<u8>,
}

pub struct Guest {
    xlen: u32,
    /// From `START` on. Zeros are illegal instructions, so a jump to a wrong place stops QEMU.
    image: Vec<u8>,
    taken: Vec<Range<u64>>,
    /// Where the jump to the next run goes.
    end: u64,
    runs: u64,
}

fn with_immediate(opcode: u32, funct3: u32, rd: u32, rs1: u32, immediate: u32) -> u32 {
    immediate << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode
}

/// `lui`, then an instruction that adds the low bits.
fn with_address(opcode: u32, rd: u32, scratch: u32, address: u64) -> [u32; 2] {
    let address = address as u32;
    let lui = (address + 0x800) & !0xfff | scratch << 7 | 0x37;
    [lui, with_immediate(opcode, 0, rd, scratch, address & 0xfff)]
}

fn set(register: u32, value: u64) -> [u32; 2] {
    with_address(0x13, register, register, value)
}

fn jump(address: u64) -> [u32; 2] {
    with_address(0x67, 0, LINK, address)
}

fn call(address: u64) -> [u32; 2] {
    with_address(0x67, LINK, LINK, address)
}

impl Guest {
    pub fn new(xlen: u32) -> Self {
        let image = vec![0; (DATA - START) as usize];
        let mut guest = Self { xlen, image, taken: Vec::new(), end: START + 0x80, runs: 0 };
        let back = with_immediate(0x67, 0, 0, LINK, 0);
        let load: Vec<_> = (1..LINK).map(|it| guest.load(it)).chain([back]).collect();
        guest.put(LOAD_REGISTERS, &load);
        let mut save: Vec<_> = (1..LINK).map(|it| guest.store(it, it)).collect();
        for register in [LINK, BLOCK] {
            save.extend([guest.unpark(1, register), guest.store(1, register)]);
        }
        save.push(back);
        guest.put(SAVE_REGISTERS, &save);
        guest
    }

    fn width_code(&self) -> u32 {
        if self.xlen == 32 { 2 } else { 3 }
    }

    fn load(&self, register: u32) -> u32 {
        with_immediate(0x03, self.width_code(), register, BLOCK, 8 * register)
    }

    fn store(&self, register: u32, slot: u32) -> u32 {
        let offset = 8 * slot;
        with_immediate(0x23, self.width_code(), offset & 31, BLOCK, offset & !31 | register)
    }

    /// Copies a register to the float register of its number.
    fn park(&self, register: u32) -> u32 {
        with_immediate(0x53, 0, register, register, if self.xlen == 32 { 0xf00 } else { 0xf20 })
    }

    fn unpark(&self, to: u32, register: u32) -> u32 {
        with_immediate(0x53, 0, to, register, if self.xlen == 32 { 0xe00 } else { 0xe20 })
    }

    fn put(&mut self, address: u64, words: &[u32]) {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.image[(address - START) as usize..][..bytes.len()].copy_from_slice(&bytes);
    }

    fn next_block(&self) -> u64 {
        DATA + self.runs * BLOCK_BYTES
    }

    /// The addresses that the next run may read and write.
    pub fn memory(&self) -> Range<u64> {
        self.next_block() + REGISTER_BYTES..self.next_block() + BLOCK_BYTES
    }

    /// Adds a run of the instruction of `size` bytes at `pc`, after which execution must go on at
    /// `next`. Returns whether there was room at both.
    pub fn add(&mut self, word: u32, size: u64, pc: u64, next: u64, before: &Snapshot) -> bool {
        let block = set(BLOCK, self.next_block());
        let enter = [block, call(LOAD_REGISTERS), [self.load(LINK), self.load(BLOCK)]].concat();
        let leave = [[self.park(LINK), self.park(BLOCK)], block, call(SAVE_REGISTERS)].concat();
        // Two more instructions jump to the next run.
        let (start, after) = (pc - 4 * enter.len() as u64, 4 * (leave.len() as u64 + 2));
        let mut needed = Vec::new();
        needed.push(start..pc + size + after);
        if next != pc + size {
            needed.push(next..next.saturating_add(after));
        }
        let known = self.taken.len();
        for range in needed {
            let is_apart = |it: &Range<u64>| it.end <= range.start || range.end <= it.start;
            if range.start < CODE.start || range.end > CODE.end || !self.taken.iter().all(is_apart)
            {
                self.taken.truncate(known);
                return false;
            }
            self.taken.push(range);
        }
        self.put(self.end, &jump(start));
        self.put(start, &[&enter[..], &[word]].concat());
        self.put(next, &leave);
        self.end = next + 4 * leave.len() as u64;
        self.image.extend(before.registers.iter().flat_map(|it| it.to_le_bytes()));
        self.image.extend(&before.memory);
        self.runs += 1;
        true
    }

    fn elf(&self) -> Vec<u8> {
        const IMAGE_OFFSET: u64 = 0x1000;
        let (word, is_64) = (self.xlen as usize / 8, self.xlen == 64);
        let (header_size, segment_size) = if is_64 { (64, 56) } else { (52, 32) };
        let mut file = vec![0x7f, b'E', b'L', b'F', if is_64 { 2 } else { 1 }, 1, 1];
        file.resize(16, 0);
        let mut put = |size: usize, values: &[u64]| {
            values.iter().for_each(|value| file.extend(&value.to_le_bytes()[..size]));
        };
        let executable = 2;
        let risc_v = 243;
        let loadable = 1;
        let all_rights = 7;
        put(2, &[executable, risc_v, 1, 0]);
        put(word, &[START + 0x80, header_size, 0]);
        put(2, &[0, 0, header_size, segment_size, 1, 0, 0, 0]);
        put(4, &[loadable, all_rights][..if is_64 { 2 } else { 1 }]);
        let size = self.image.len() as u64;
        put(word, &[IMAGE_OFFSET, START, START, size, size]);
        put(4, &[all_rights][..if is_64 { 0 } else { 1 }]);
        put(word, &[0x1000]);
        file.resize(IMAGE_OFFSET as usize, 0);
        [file, self.image.clone()].concat()
    }

    /// The state after each run, or why QEMU stopped.
    pub fn run(mut self) -> Result<Vec<Snapshot>, String> {
        let a0 = 10;
        let a1 = 11;
        let a2 = 12;
        let a7 = 17;
        let write = 64;
        let exit = 93;
        let print = [set(a0, 1), set(a1, DATA), set(a2, self.runs * BLOCK_BYTES), set(a7, write)];
        let finish = [&print.concat()[..], &[ECALL], &set(a0, 0), &set(a7, exit), &[ECALL]];
        self.put(START, &finish.concat());
        self.put(self.end, &jump(START));

        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("guest");
        fs::write(&program, self.elf()).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        let cpu = format!("rv{},{}=true", self.xlen, EXTENSIONS.join("=true,"));
        let mut qemu = Command::new("timeout");
        qemu.args(["60", &format!("qemu-riscv{}", self.xlen), "-cpu", &cpu]).arg(&program);
        let output = qemu.current_dir(&folder).output().unwrap();
        if !output.status.success() || output.stdout.len() as u64 != self.runs * BLOCK_BYTES {
            return Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr)));
        }
        let snapshot = |block: &[u8]| {
            let (registers, memory) = block.split_at(REGISTER_BYTES as usize);
            let registers = registers.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
            Snapshot { registers: registers.collect(), memory: memory.to_vec() }
        };
        Ok(output.stdout.chunks(BLOCK_BYTES as usize).map(snapshot).collect())
    }
}
