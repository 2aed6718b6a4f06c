//! The programs that take a secret in a way of their own.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::vocabulary::names_secret;

/// Says where a program, run with one of some subcommands, takes a secret.
pub struct Recipe {
    pub programs: &'static [&'static str],
    /// Words that follow the program, side by side. Any one of the lists will do, and an empty one always does.
    pub subcommands: &'static [&'static [&'static str]],
    pub takes: Takes,
}

#[derive(Clone, Copy)]
pub enum Takes {
    /// The value of any of these flags.
    Flags(&'static [&'static str]),
    /// As `Flags`, for a program whose own options end where the command that it runs begins.
    FirstFlag(&'static str),
    /// What follows the separator in the value of any of these flags, as in `-u user:password`.
    AfterUser(&'static [&'static str], char),
    /// The value in each `NAME=value`, whatever the name.
    Pairs,
    /// The operand at this position after the subcommand, counted from 0.
    Operand(usize),
    /// The operand that follows the name of a secret.
    AfterSecretName,
    /// The last word, if the command has a short option with this letter.
    LastWith(char),
    /// Standard input.
    Input,
    /// Standard input, whose lines are `user:password`.
    Accounts,
}

const ALWAYS: &[&[&str]] = &[&[]];

const fn recipe(
    programs: &'static [&'static str],
    subcommands: &'static [&'static [&'static str]],
    takes: Takes,
) -> Recipe {
    Recipe { programs, subcommands, takes }
}

const CONTAINERS: &[&str] = &["docker", "podman", "nerdctl", "buildah", "skopeo", "helm", "oras", "crane", "oc", "cf"];
const KUBERNETES: &[&str] = &["kubectl", "oc", "k3s", "microk8s"];
const MONGO: &[&str] = &["mongo", "mongosh", "mongodump", "mongorestore", "mongoimport", "mongoexport"];
const MYSQL: &[&str] = &["mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump"];
const LDAP: &[&str] = &["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "ldappasswd"];
const VAULT_WRITES: &[&[&str]] = &[&["kv", "put"], &["kv", "patch"], &["write"]];
const WRANGLER_PUTS: &[&[&str]] = &[&["secret", "put"], &["secret", "bulk"], &["secret:put"]];
const KEYTOOL_FLAGS: &[&str] = &["-storepass", "-keypass", "-srcstorepass", "-deststorepass", "-destkeypass", "-new"];
const SETS_SECRETS: &[&str] = &["fly", "flyctl", "supabase", "doppler", "infisical", "modal"];

const RECIPES: &[Recipe] = &[
    // Accounts on this machine.
    recipe(&["chpasswd"], ALWAYS, Takes::Accounts),
    recipe(&["passwd", "smbpasswd", "kinit", "vncpasswd", "htpasswd"], ALWAYS, Takes::Input),
    recipe(&["cryptsetup"], ALWAYS, Takes::Input),
    recipe(&["useradd", "usermod"], ALWAYS, Takes::Flags(&["-p"])),
    recipe(&["htpasswd"], ALWAYS, Takes::LastWith('b')),
    recipe(&["security"], &[&["add-generic-password"], &["add-internet-password"]], Takes::Flags(&["-w"])),
    recipe(&["security"], &[&["unlock-keychain"], &["create-keychain"], &["import"]], Takes::Flags(&["-p", "-P"])),
    recipe(&["secret-tool"], &[&["store"]], Takes::Input),
    recipe(&["pass", "gopass"], &[&["insert"]], Takes::Input),
    // Keys and archives.
    recipe(&["ssh-keygen"], ALWAYS, Takes::Flags(&["-N", "-P"])),
    recipe(&["ssh-add"], ALWAYS, Takes::Input),
    recipe(&["keytool"], ALWAYS, Takes::Flags(KEYTOOL_FLAGS)),
    recipe(&["openssl"], ALWAYS, Takes::Flags(&["-k", "-K"])),
    recipe(&["openssl"], ALWAYS, Takes::AfterUser(&["-pass", "-passin", "-passout", "-password"], ':')),
    recipe(&["zip", "unzip"], ALWAYS, Takes::Flags(&["-P"])),
    recipe(&["ansible-vault"], &[&["encrypt_string"]], Takes::Operand(0)),
    // Logging in.
    recipe(&["sshpass"], ALWAYS, Takes::FirstFlag("-p")),
    recipe(CONTAINERS, &[&["login"]], Takes::Flags(&["-p"])),
    recipe(&["az"], &[&["login"]], Takes::Flags(&["-p"])),
    recipe(&["curl"], ALWAYS, Takes::AfterUser(&["-u", "--user", "-U", "--proxy-user"], ':')),
    recipe(&["curl"], ALWAYS, Takes::Flags(&["--oauth2-bearer", "--pass"])),
    recipe(&["http", "https", "xh"], ALWAYS, Takes::AfterUser(&["-a", "--auth"], ':')),
    recipe(&["lftp"], ALWAYS, Takes::AfterUser(&["-u"], ',')),
    recipe(&["smbclient"], ALWAYS, Takes::AfterUser(&["-U", "--user"], '%')),
    recipe(&["twine"], &[&["upload"]], Takes::Flags(&["-p"])),
    recipe(&["cargo", "vault", "bao"], &[&["login"]], Takes::Operand(0)),
    recipe(&["vault", "bao"], &[&["operator", "unseal"]], Takes::Operand(0)),
    recipe(&["ngrok"], &[&["add-authtoken"], &["authtoken"]], Takes::Operand(0)),
    recipe(&["doctl"], &[&["auth", "init"]], Takes::Flags(&["-t"])),
    recipe(&["cube"], &[&["telegram", "setup"], &["judge", "key"]], Takes::Input),
    // Databases and brokers.
    recipe(MONGO, ALWAYS, Takes::Flags(&["-p"])),
    recipe(MYSQL, &[&["password"]], Takes::Operand(0)),
    recipe(LDAP, ALWAYS, Takes::Flags(&["-w"])),
    recipe(&["redis-cli", "valkey-cli"], ALWAYS, Takes::Flags(&["-a", "--pass"])),
    recipe(&["redis-cli", "valkey-cli"], &[&["AUTH"], &["auth"], &["requirepass"]], Takes::Operand(0)),
    recipe(&["redis-server", "valkey-server"], ALWAYS, Takes::Flags(&["--requirepass", "--masterauth"])),
    recipe(&["sqlcmd", "bcp", "mosquitto_pub", "mosquitto_sub", "ipmitool"], ALWAYS, Takes::Flags(&["-P"])),
    recipe(&["rabbitmqctl"], &[&["add_user"], &["change_password"]], Takes::Operand(1)),
    // Stores of secrets.
    recipe(&["gh"], &[&["secret", "set"]], Takes::Flags(&["-b", "--body"])),
    recipe(&["gh"], &[&["secret", "set"]], Takes::Input),
    recipe(&["glab"], &[&["variable", "set"]], Takes::Flags(&["-v", "--value"])),
    recipe(&["glab"], &[&["variable", "set"]], Takes::Operand(1)),
    recipe(&["glab"], &[&["variable", "set"], &["auth", "login"]], Takes::Input),
    recipe(KUBERNETES, &[&["create", "secret"]], Takes::AfterUser(&["--from-literal"], '=')),
    recipe(CONTAINERS, &[&["secret", "create"]], Takes::Input),
    recipe(&["aws"], &[&["configure", "set"]], Takes::AfterSecretName),
    recipe(&["aws"], &[&["configure"]], Takes::Input),
    recipe(&["aws"], &[&["ssm", "put-parameter"]], Takes::Flags(&["--value"])),
    recipe(&["aws"], &[&["secretsmanager"]], Takes::Flags(&["--secret-string", "--secret-binary"])),
    recipe(&["az"], &[&["secret", "set"]], Takes::Flags(&["--value"])),
    recipe(&["gcloud"], &[&["secrets"]], Takes::Input),
    recipe(&["vault", "bao"], VAULT_WRITES, Takes::Pairs),
    recipe(&["vault", "bao"], VAULT_WRITES, Takes::Input),
    recipe(&["wrangler"], WRANGLER_PUTS, Takes::Input),
    recipe(&["vercel"], &[&["env", "add"], &["env", "update"]], Takes::Input),
    recipe(&["vercel"], &[&["env", "add"], &["env", "update"]], Takes::Flags(&["--value"])),
    recipe(&["vercel"], &[&["secrets", "add"], &["secret", "add"]], Takes::Operand(1)),
    recipe(SETS_SECRETS, &[&["secrets", "set"], &["secret", "create"]], Takes::Pairs),
    recipe(SETS_SECRETS, &[&["secrets", "set"], &["secrets", "import"]], Takes::Input),
    recipe(&["doppler", "sst"], &[&["secrets", "set"], &["secret", "set"]], Takes::Operand(1)),
    recipe(&["heroku", "dokku"], &[&["config:set"], &["config:add"]], Takes::Pairs),
    recipe(&["netlify"], &[&["env:set"]], Takes::Operand(1)),
    recipe(&["railway"], &[&["variables"]], Takes::Pairs),
    recipe(&["firebase"], &[&["functions:secrets:set"]], Takes::Input),
    recipe(&["firebase"], &[&["functions:config:set"]], Takes::Pairs),
    recipe(&["dotnet"], &[&["user-secrets", "set"]], Takes::Operand(1)),
    recipe(&["dotenv", "dotenvx"], &[&["set"]], Takes::Operand(1)),
    recipe(&["pulumi", "npm", "pnpm", "yarn", "poetry"], &[&["config"]], Takes::AfterSecretName),
    recipe(&["pulumi"], &[&["config", "set", "--secret"]], Takes::Operand(1)),
];

/// The recipes for a program.
pub fn of(program: &str) -> &'static [&'static Recipe] {
    static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Recipe>>> = LazyLock::new(|| {
        let mut by_program: HashMap<_, Vec<_>> = HashMap::new();
        for recipe in RECIPES {
            for program in recipe.programs {
                by_program.entry(*program).or_default().push(recipe);
            }
        }
        by_program
    });
    BY_PROGRAM.get(program).map_or(&[], Vec::as_slice)
}

/// Where a value starts among a program's arguments. It goes on to the end of its argument.
#[derive(Clone, Copy)]
pub struct ValueStart {
    /// Which argument it is in.
    pub index: usize,
    /// Where it starts in that argument.
    pub start: usize,
}

impl ValueStart {
    fn whole_argument(index: usize) -> Self {
        Self { index, start: 0 }
    }

    /// The part of the value after a separator, if it has one.
    fn after(self, separator: char, arguments: &[&str]) -> Option<Self> {
        let offset = arguments[self.index][self.start..].find(separator)?;
        Some(Self { index: self.index, start: self.start + offset + 1 })
    }
}

impl Takes {
    /// Each secret among the program's arguments. `first_operand` is the index of the first after the subcommand.
    pub fn find(self, arguments: &[&str], first_operand: usize) -> Vec<ValueStart> {
        match self {
            Self::Flags(flags) => flag_values(arguments, flags),
            Self::FirstFlag(flag) => {
                let mut values = flag_values(arguments, &[flag]);
                values.retain(|value| arguments[..value.index].iter().all(|earlier| earlier.starts_with('-')));
                values
            }
            Self::AfterUser(flags, separator) => {
                let logins = flag_values(arguments, flags);
                logins.into_iter().filter_map(|login| login.after(separator, arguments)).collect()
            }
            Self::Pairs => {
                let pairs = (first_operand..arguments.len()).filter(|index| !arguments[*index].starts_with('-'));
                pairs.filter_map(|index| ValueStart::whole_argument(index).after('=', arguments)).collect()
            }
            Self::Operand(position) => operand(arguments, first_operand, position),
            Self::AfterSecretName => {
                match (first_operand..arguments.len()).find(|index| names_secret(arguments[*index])) {
                    Some(name) => operand(arguments, name + 1, 0),
                    None => Vec::new(),
                }
            }
            Self::LastWith(letter) => {
                let has_option = arguments.iter().any(|word| word.starts_with('-') && word.contains(letter));
                // The option and a user's name come before the password.
                let has_password = has_option && arguments.len() > 2;
                if has_password { vec![ValueStart::whole_argument(arguments.len() - 1)] } else { Vec::new() }
            }
            Self::Input | Self::Accounts => Vec::new(),
        }
    }
}

/// The values in `--flag value`, `--flag=value` and `-fvalue`.
fn flag_values(arguments: &[&str], flags: &[&str]) -> Vec<ValueStart> {
    let mut values = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let is_followed_by_value = arguments.get(index + 1).is_some_and(|next| !next.starts_with("--"));
        for flag in flags {
            let Some(rest) = argument.strip_prefix(flag) else { continue };
            let is_short = flag.len() == 2;
            // A long option with one dash may start as the short one does: `-key` is not `-k ey`.
            let may_be_long_option = rest.bytes().all(|byte| byte.is_ascii_lowercase());
            if rest.is_empty() && is_followed_by_value {
                values.push(ValueStart::whole_argument(index + 1));
            } else if rest.starts_with('=') {
                values.push(ValueStart { index, start: flag.len() + 1 });
            } else if is_short && !may_be_long_option {
                values.push(ValueStart { index, start: flag.len() });
            }
        }
    }
    values
}

/// The operand at `position`, counted from the argument `first`, if there is one. An argument directly after a flag
/// may be that flag's value, so it is not counted.
fn operand(arguments: &[&str], first: usize, position: usize) -> Vec<ValueStart> {
    let awaits_value = |argument: &str| argument.starts_with('-') && !argument.contains('=');
    let follows_flag = |index: usize| index > first && awaits_value(arguments[index - 1]);
    let is_operand = |index: &usize| !arguments[*index].starts_with('-') && !follows_flag(*index);
    match (first..arguments.len()).filter(is_operand).nth(position) {
        Some(index) => vec![ValueStart::whole_argument(index)],
        None => Vec::new(),
    }
}
