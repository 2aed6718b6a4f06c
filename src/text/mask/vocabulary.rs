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
    "storepass",
    "keypass",
    "rootpw",
    "bindpw",
    "presharedkey",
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
    "aws",
    "az",
    "gh",
    "http",
    "https",
    "xh",
    "grpcurl",
    "vault",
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

/// Programs that may run another that is named among their arguments.
pub const LAUNCHERS: &[&str] = &[
    "sudo", "doas", "env", "exec", "command", "builtin", "nohup", "nice", "time", "timeout", "npx", "pnpm", "bunx",
    "yarn", "uvx", "docker", "podman", "kubectl", "ssh", "sshpass", "chroot",
];
/// Their options that take no value, so that the next word may be that program.
pub const SWITCHES_OF_LAUNCHERS: &[&str] = &["--", "-y", "--yes", "-E", "-H", "-S", "-n", "-i", "-it", "-T", "--rm"];
pub const DECLARERS: &[&str] = &["export", "local", "readonly", "declare", "typeset"];
pub const CONTAINER_ENGINES: &[&str] = &["docker", "podman", "nerdctl", "docker-compose", "sudo"];
/// Flags whose value is `NAME=value`.
pub const SETS_A_VARIABLE: &[&str] =
    &["--env", "--build-arg", "--set", "--set-string", "--from-literal", "-var", "--var", "--data-urlencode"];
/// Commands whose words may come back as a script.
pub const PASSES_WORDS_ON: &[&str] = &["echo", "printf", "yes", "set", "for", "select"];
/// Programs that print their input, changed or not, and never run it.
pub const FILTERS: &[&str] =
    &["cat", "tee", "sponge", "dd", "base64", "tr", "sort", "uniq", "head", "tail", "envsubst", "jq", "xxd", "fold"];
/// Programs whose input may well be a script or a query for later.
pub const STORES_INPUT: &[&str] = &["tee", "cat", "dd", "psql", "mysql", "sqlite3", "patch"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "su", "runuser"];
const INTERPRETERS: &[&str] = &["python", "node", "deno", "bun", "ruby", "perl", "php", "lua", "pwsh", "osascript"];
/// Programs other than shells that hand their arguments to one.
const RUNS_ARGUMENTS: &[&str] = &[
    "eval",
    "ssh",
    "mosh",
    "rsh",
    "watch",
    "parallel",
    "trap",
    "alias",
    "script",
    "flock",
    "tmux",
    "screen",
    "xargs",
    "make",
    "just",
    "adb",
    "sg",
    "nix-shell",
    "concurrently",
    "nodemon",
    "hyperfine",
    "expect",
    "ansible",
    "pdsh",
];

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program)
}

pub fn is_interpreter(program: &str) -> bool {
    INTERPRETERS.contains(&program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
}

/// Whether a shell reads the words after this one again.
pub fn runs_text(previous: &str, word: &str) -> bool {
    is_shell(word) || RUNS_ARGUMENTS.contains(&word) || (previous == "env" && word.starts_with("-S"))
}

/// Whether a program may run what it reads from standard input.
pub fn reads_commands(program: &str) -> bool {
    runs_text("", program) || is_interpreter(program) || matches!(program, "at" | "batch" | "crontab" | "source")
}

/// Whether the text may have a shell read a variable's value, or the output of `env`, as a script.
pub fn may_run_variables(text: &str) -> bool {
    let has_variables = text.contains('$');
    super::words(text).any(|word| {
        let (before, name, after) = (&text[..word.start], &text[word.clone()], &text[word.end..]);
        if !runs_text("", name) || before.ends_with('.') {
            return false;
        }
        let line = after.bytes().take(1024).take_while(|byte| *byte != b'\n');
        let is_given_a_variable = has_variables && line.into_iter().any(|byte| byte == b'$');
        is_given_a_variable || name == "eval" || before.trim_end_matches(' ').ends_with('|')
    })
}

/// Whether a flag says that standard input holds a secret, as `--password-stdin` and `--with-token` do.
pub fn announces_secret_input(flag: &str) -> bool {
    let name = flag.strip_suffix("-stdin").or(flag.strip_prefix("--with-")).or(flag.strip_prefix("--stdin-"));
    flag.starts_with("--") && name.is_some_and(names_secret)
}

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
