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
/// The words that may come before the credentials in an `Authorization` header.
const SCHEMES: &[&str] = &["bearer", "basic", "token", "bot", "apikey", "digest", "negotiate"];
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
/// Builtins whose arguments are assignments.
pub const DECLARERS: &[&str] = &["export", "local", "readonly", "declare", "typeset"];
/// Programs after which `-e` sets a variable. `sudo` is here because it often runs the others.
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

/// How much of the line after a shell's name is searched for a variable.
const LINE_REACH: usize = 1024;

pub fn is_scheme(word: &str) -> bool {
    is_among(SCHEMES, word)
}

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program)
}

pub fn is_interpreter(program: &str) -> bool {
    let without_version = program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    INTERPRETERS.contains(&without_version)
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
        let before = &text[..word.start];
        let name = &text[word.clone()];
        let is_file_ending = before.ends_with('.');
        if !runs_text("", name) || is_file_ending {
            return false;
        }
        let mut rest_of_line = text[word.end..].bytes().take(LINE_REACH).take_while(|byte| *byte != b'\n');
        let is_given_a_variable = has_variables && rest_of_line.any(|byte| byte == b'$');
        let reads_a_pipe = before.trim_end_matches(' ').ends_with('|');
        is_given_a_variable || name == "eval" || reads_a_pipe
    })
}

/// Whether a flag says that standard input holds a secret, as `--password-stdin` and `--with-token` do.
pub fn announces_secret_input(flag: &str) -> bool {
    let name = flag.strip_suffix("-stdin").or(flag.strip_prefix("--with-")).or(flag.strip_prefix("--stdin-"));
    flag.starts_with("--") && name.is_some_and(names_secret)
}

/// Whether a variable, a key or a flag is named as those of secrets are.
pub fn names_secret(name: &str) -> bool {
    let name = without_number_and_stage(name);
    let has_secret_ending = ENDINGS.iter().any(|ending| letters_end_with(name, ending));
    let is_key_variable = name.ends_with("_KEY") && !name.contains("PUBLIC");
    let has_secret_last_word = name.rsplit_once('_').is_some_and(|(_, last)| is_among(LAST_WORDS, last));
    has_secret_ending || is_key_variable || name == "PASS" || has_secret_last_word
}

/// `API_KEY` for `API_KEY_PROD_2`.
fn without_number_and_stage(name: &str) -> &str {
    let name = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '_');
    match name.rsplit_once('_') {
        Some((rest, last)) if is_among(STAGES, last) => rest,
        _ => name,
    }
}

/// Whether a name ends so, once it is in lower case and has only its letters and digits.
fn letters_end_with(name: &str, ending: &str) -> bool {
    let letters_from_end = name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    letters_from_end.take(ending.len()).eq(ending.bytes().rev())
}

/// Whether a name is that of an HTTP header that carries credentials.
pub fn names_header(name: &str) -> bool {
    is_among(&["authorization", "proxy-authorization", "cookie", "set-cookie"], name)
}

/// Whether a flag's value is a secret.
pub fn takes_secret(flag: &str) -> bool {
    names_secret(flag) && !SWITCHES.iter().any(|switch| flag.starts_with(switch))
}

/// Whether a key or a flag is followed by the name of a setting, whose value has a label of its own.
pub fn is_name_label(word: &str) -> bool {
    is_among(&["name", "key", "ParameterKey", "ParameterName", "OptionName"], word.trim_start_matches("--"))
}

/// Whether a key or a flag is followed by the value of such a setting.
pub fn is_value_label(word: &str) -> bool {
    is_among(&["value", "ParameterValue", "secret-string"], word.trim_start_matches("--"))
}

/// Whether a word is one of the names, in any letter case.
pub fn is_among(names: &[&str], word: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(word))
}
