"""Seeded random Rust types with a value of each, and a program that tells rustc's layout of them.

For each value the program prints the size, the alignment and where each number in it lies. Then it
reads a mask for each, scribbles over those bytes, and prints whether the value is still the same.
"""

import random

NUMBERS = ["u8", "i8", "u16", "u32", "i64", "u128", "usize"]
PRELUDE = """#![allow(warnings)]
use std::io::BufRead;
use std::num::NonZeroU16;
trait Leaves { fn leaves(&self, out: &mut Vec<(usize, usize)>); }
macro_rules! leaf { ($($t:ty),*) => { $(impl Leaves for $t {
    fn leaves(&self, out: &mut Vec<(usize, usize)>) { out.push((self as *const _ as usize, size_of::<$t>())) }
})* } }
leaf!(u8, i8, u16, u32, i64, u128, usize, bool, char, NonZeroU16, &'static u8, ());
impl<T: Leaves> Leaves for Option<T> {
    fn leaves(&self, out: &mut Vec<(usize, usize)>) { if let Some(x) = self { x.leaves(out) } }
}
impl<T: Leaves> Leaves for [T; 2] {
    fn leaves(&self, out: &mut Vec<(usize, usize)>) { for x in self { x.leaves(out) } }
}
fn tell<T: Leaves + PartialEq + Clone>(value: &T, mask: Option<String>) {
    let mut out = Vec::new();
    value.leaves(&mut out);
    let start = value as *const T as usize;
    let bytes: Vec<usize> = out.iter().flat_map(|&(at, size)| at - start..at - start + size).collect();
    let mut copy = value.clone();
    for byte in mask.unwrap_or_default().split_whitespace() {
        unsafe { (&mut copy as *mut T as *mut u8).add(byte.parse().unwrap()).write_volatile(0xa7) }
    }
    println!("[{}, {}, {:?}, {}]", size_of::<T>(), align_of::<T>(), bytes, copy == *value);
}
"""


def _field(rng, earlier, depth=0):
    """A type, and a value of it."""
    roll = rng.random()
    if roll < 0.25 and earlier:
        name, values = rng.choice(earlier)
        return name, rng.choice(values)
    if roll < 0.45 and depth < 2:
        kind, value = _field(rng, earlier, depth + 1)
        if rng.random() < 0.25:
            return f"[{kind}; 2]", f"[{value}, {value}]"
        return f"Option<{kind}>", rng.choice(["None", f"Some({value})"])
    others = [("bool", "true"), ("char", "'x'"), ("&'static u8", "&7"), ("()", "()")]
    others.append(("NonZeroU16", "NonZeroU16::new(5).unwrap()"))
    return rng.choice([(kind, "3") for kind in NUMBERS] + others)


def _body(rng, earlier, counts):
    fields = [_field(rng, earlier) for _ in range(rng.choice(counts))]
    return [
        "{" + ", ".join(f"f{i}: {field[side]}" for i, field in enumerate(fields)) + "}"
        for side in (0, 1)
    ], [f"f{i}" for i in range(len(fields))]


def generate(seed, count):
    """The source, and for each static V0, V1, ... its type's name and its variant's, if any."""
    rng = random.Random(seed)
    lines, types, statics = [], [], []
    for index in range(count):
        name, earlier = f"T{index}", [pair for pair in types[-8:] if len(max(pair[1])) < 150]
        is_enum = rng.random() < 0.6
        paths = [f"{name}::K{i}" for i in range(rng.randint(1, 4))] if is_enum else [name]
        bodies = [_body(rng, earlier, [0, 1, 1, 2, 3] if is_enum else [2, 3, 5]) for _ in paths]
        if is_enum and not any(fields for _, fields in bodies):
            bodies[0] = _body(rng, earlier, [1])
        reprs = ["C", "u8", "i32", "C, u16", "u128"] if is_enum else ["C", "C", "C, align(32)"]
        how = rng.choice([None] * 5 + reprs)
        first = " = -2" if how == "i32" else ""
        declared = (
            "{"
            + ", ".join(f"K{i} {b[0][0]}{first if i == 0 else ''}" for i, b in enumerate(bodies))
            + "}"
            if is_enum
            else bodies[0][0][0]
        )
        arms = " ".join(
            f"{path} {{{', '.join(fields)}}} => {{ {' '.join(f'{f}.leaves(out);' for f in fields)} }}"
            for path, (_, fields) in zip(paths, bodies, strict=True)
        )
        lines += [
            f"#[derive(PartialEq, Clone)] {f'#[repr({how})]' if how else ''}",
            f"pub {'enum' if is_enum else 'struct'} {name} {declared}",
            f"impl Leaves for {name} {{ fn leaves(&self, out: &mut Vec<(usize, usize)>) {{ match self {{ {arms} }} }} }}",
        ]
        values = [f"{path} {texts[1]}" for path, (texts, _) in zip(paths, bodies, strict=True)]
        types.append((name, values))
        for path, value in zip(paths, values, strict=True):
            lines.append(f"#[no_mangle] pub static V{len(statics)}: {name} = {value};")
            statics.append((name, path.partition("::")[2], how))
    calls = " ".join(f"tell(&V{i}, masks.next());" for i in range(len(statics)))
    lines.append(
        "#[no_mangle] #[inline(never)] fn stop_here() {}\n"
        f"fn main() {{ stop_here(); let mut masks = std::io::stdin().lock().lines().map(Result::unwrap); {calls} }}"
    )
    return PRELUDE + "\n".join(lines) + "\n", statics
