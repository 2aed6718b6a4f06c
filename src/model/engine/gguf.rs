//! Writes GGUF version 3, the file format that llama.cpp loads.

use half::f16;

const MAGIC: &[u8] = b"GGUF";
const VERSION: u32 = 3;
const ALIGNMENT: usize = 32;
/// Q8_0 stores this many weights as a byte each, with one scale.
const BLOCK: usize = 32;
const SCALE_BYTES: usize = size_of::<f16>();

// The numbers that GGUF gives to the types of tensors.
const TENSOR_F32: u32 = 0;
const TENSOR_Q8_0: u32 = 8;

// The numbers that GGUF gives to the types of tokens.
const TOKEN_NORMAL: i32 = 1;
const TOKEN_CONTROL: i32 = 3;

/// The type of an entry's value, with the number that GGUF gives it.
#[derive(Clone, Copy)]
enum Kind {
    U32 = 4,
    I32 = 5,
    F32 = 6,
    Bool = 7,
    Text = 8,
    Array = 9,
}

#[derive(Default)]
pub struct Gguf {
    /// Each key with its value, already encoded.
    entries: Vec<Vec<u8>>,
    /// The encoded description of each tensor, which says where in `data` it is.
    tensors: Vec<Vec<u8>>,
    data: Vec<u8>,
}

impl Gguf {
    pub fn integer(&mut self, key: &str, value: u32) {
        self.entry(key, Kind::U32, &value.to_le_bytes());
    }

    pub fn float(&mut self, key: &str, value: f32) {
        self.entry(key, Kind::F32, &value.to_le_bytes());
    }

    pub fn switch(&mut self, key: &str, value: bool) {
        self.entry(key, Kind::Bool, &[value.into()]);
    }

    pub fn text(&mut self, key: &str, value: &str) {
        self.entry(key, Kind::Text, &counted(value));
    }

    pub fn texts(&mut self, key: &str, values: &[String]) {
        let items = values.iter().map(|value| counted(value)).collect();
        self.array(key, Kind::Text, items);
    }

    /// The tokens in order of id. No ordinary text turns into one that `is_control`.
    pub fn vocabulary(&mut self, tokens: &[String], is_control: impl Fn(&str) -> bool) {
        self.texts("tokenizer.ggml.tokens", tokens);
        let mut token_types = Vec::new();
        for token in tokens {
            let token_type = if is_control(token) { TOKEN_CONTROL } else { TOKEN_NORMAL };
            token_types.push(token_type.to_le_bytes().to_vec());
        }
        self.array("tokenizer.ggml.token_type", Kind::I32, token_types);
    }

    /// `shape` is outermost first, as in safetensors.
    pub fn tensor(&mut self, name: &str, shape: &[usize], values: &[f32], quantise: bool) {
        let tensor_type = if quantise { TENSOR_Q8_0 } else { TENSOR_F32 };
        let mut description = counted(name);
        description.extend((shape.len() as u32).to_le_bytes());
        for &length in shape.iter().rev() {
            description.extend(size_bytes(length));
        }
        description.extend(tensor_type.to_le_bytes());
        description.extend(size_bytes(self.data.len()));
        self.tensors.push(description);

        if quantise {
            for block in values.chunks(BLOCK) {
                self.data.extend_from_slice(&quantised(block));
            }
        } else {
            self.data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        }
        align(&mut self.data);
    }

    pub fn finish(self) -> Vec<u8> {
        let mut file = MAGIC.to_vec();
        file.extend(VERSION.to_le_bytes());
        file.extend(size_bytes(self.tensors.len()));
        file.extend(size_bytes(self.entries.len()));
        file.extend(self.entries.concat());
        file.extend(self.tensors.concat());
        align(&mut file);
        file.extend(self.data);
        file
    }

    fn entry(&mut self, key: &str, kind: Kind, value: &[u8]) {
        let mut entry = counted(key);
        entry.extend((kind as u32).to_le_bytes());
        entry.extend(value);
        self.entries.push(entry);
    }

    fn array(&mut self, key: &str, item_kind: Kind, items: Vec<Vec<u8>>) {
        let mut value = Vec::new();
        value.extend((item_kind as u32).to_le_bytes());
        value.extend(size_bytes(items.len()));
        value.extend(items.concat());
        self.entry(key, Kind::Array, &value);
    }
}

/// A length, a count or an offset, as GGUF stores it.
fn size_bytes(size: usize) -> [u8; 8] {
    (size as u64).to_le_bytes()
}

/// A string with its length before it.
fn counted(text: &str) -> Vec<u8> {
    [&size_bytes(text.len()), text.as_bytes()].concat()
}

fn align(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
}

/// Encodes one block as Q8_0. It uses only exactly rounded operations, so that every machine writes the same bytes.
fn quantised(block: &[f32]) -> [u8; SCALE_BYTES + BLOCK] {
    let largest = block.iter().map(|weight| weight.abs()).fold(f32::MIN_POSITIVE, f32::max);
    let scale = largest / f32::from(i8::MAX);
    let mut bytes = [0; SCALE_BYTES + BLOCK];
    bytes[..SCALE_BYTES].copy_from_slice(&f16::from_f32(scale).to_le_bytes());
    for (byte, weight) in bytes[SCALE_BYTES..].iter_mut().zip(block) {
        let steps = (weight / scale).round() as i8;
        *byte = steps.cast_unsigned();
    }
    bytes
}
