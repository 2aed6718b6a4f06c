//! The names, flags and programs that masking knows.

/// How the names of secrets end, without `_` and `-` and in lower case.
const ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "accountkey",
    "authkey",
    "signingkey",
    "encryptionkey",
    "masterkey",
    "licensekey",
    "secretkeybase",
    "credential",
    "credentials",
    "sshpass",
];
/// Endings that count only as the last of several words, as in `DB_PASS`.
const LAST_WORDS: &[&str] = &["pass", "pwd", "pw", "pat", "auth"];
/// What may follow the name of a secret, as in `API_KEY_PROD`.
const STAGES: &[&str] = &["prod", "production", "dev", "test", "staging", "live"];
/// Flags that take no value, although they end as secrets do.
const SWITCHES: &[&str] = &["--no-", "--ask-", "--with-", "--show-", "--use-", "--prompt-", "--skip-", "--reset-"];
/// Of the `Authorization` header.
pub const SCHEMES: &[&str] = &["bearer", "basic", "token", "bot", "apikey", "digest", "negotiate"];
/// Programs, with the short flag that takes their password.
pub const PASSWORD_FLAGS: &[(&str, &str)] = &[
    ("sshpass", "-p"),
    ("login", "-p"),
    ("mongo", "-p"),
    ("mongosh", "-p"),
    ("mongodump", "-p"),
    ("mongorestore", "-p"),
    ("redis-cli", "-a"),
    ("redis-cli", "--pass"),
    ("sqlcmd", "-P"),
    ("ldapsearch", "-w"),
    ("zip", "-P"),
    ("unzip", "-P"),
    ("keytool", "-storepass"),
];
/// Programs whose password is joined to `-p`.
pub const JOINED_PASSWORD: &[&str] = &["mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump", "sshpass", "7z"];
/// Programs that never hand an argument to a shell.
pub const TAKES_DATA: &[&str] = &[
    "export",
    "local",
    "readonly",
    "curl",
    "wget",
    "mysql",
    "mysqldump",
    "mariadb",
    "psql",
    "pg_dump",
    "mongosh",
    "redis-cli",
    "sqlcmd",
];
/// Programs whose arguments name the files that they act on.
pub const TAKES_FILES: &[&str] = &[
    "rm", "rmdir", "unlink", "shred", "mv", "cp", "ln", "chmod", "chown", "truncate", "tee", "find", "mkdir", "touch",
    "cat", "ls", "grep", "rg",
];
/// Programs that run a command given after their own options.
pub const WRAPPERS: &[&str] = &[
    "sudo", "doas", "env", "xargs", "exec", "eval", "command", "nohup", "nice", "time", "timeout", "watch", "strace",
    "flock", "parallel",
];
/// Other words that a command follows.
pub const BEFORE_COMMAND: &[&str] = &["-c", "sh", "bash", "source", ".", "if", "then", "else", "while", "do"];

pub fn names_secret(name: &str) -> bool {
    let name = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '_');
    let is_stage = |(_, last): &(&str, &str)| STAGES.iter().any(|stage| stage.eq_ignore_ascii_case(last));
    let name = name.rsplit_once('_').filter(is_stage).map_or(name, |(rest, _)| rest);
    let letters = || name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    let ends_with = |ending: &&str| letters().take(ending.len()).eq(ending.bytes().rev());
    let is_last = |last: &str| LAST_WORDS.iter().any(|word| word.eq_ignore_ascii_case(last));
    let is_key_variable = name.ends_with("_KEY") && !name.contains("PUBLIC") || name == "PASS";
    ENDINGS.iter().any(ends_with) || is_key_variable || name.rsplit_once('_').is_some_and(|(_, last)| is_last(last))
}

pub fn names_header(name: &str) -> bool {
    is_among(&["authorization", "proxy-authorization", "cookie", "set-cookie"], name)
}

pub fn takes_secret(flag: &str) -> bool {
    names_secret(flag) && !SWITCHES.iter().any(|switch| flag.starts_with(switch))
}

/// Whether a key or a flag is followed by the name of a setting, whose value has a label of its own.
pub fn is_name_label(word: &str) -> bool {
    is_among(&["name", "key", "ParameterKey", "ParameterName", "OptionName"], word.trim_start_matches("--"))
}

pub fn is_value_label(word: &str) -> bool {
    is_among(&["value", "ParameterValue", "secret-string"], word.trim_start_matches("--"))
}

fn is_among(names: &[&str], word: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(word))
}
