//! What is masked, and what never is.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

/// The secret is marked «so». None of these is real.
const SECRETS: &[&str] = &[
    "GITHUB_TOKEN=«abc123» gh pr list",
    "export AWS_SECRET_ACCESS_KEY=«/Jalr/XUtnFEMI+K7MDENGbPxRfiCYEXAMPLE»; aws s3 ls",
    "export STRIPE_KEY=\"«abc»\" DB_PASS='«a b;c&d»'",
    "PGPASSWORD='«pa$$ w0rd!»' psql -h db",
    "docker run -e MYSQL_ROOT_PASSWORD=«hunter» --name mysql -p 3306:3306 mysql",
    "docker exec db mysql -uroot -p«hunter2» app",
    "mysql -p'«a&b c»' app",
    "docker login -u me -p «hunter2» registry.test",
    "sshpass -p «hunter2» ssh -p 2222 host mkdir -p logs",
    "redis-cli -a «hunter2» flushall",
    "deploy --api-key=«abc» --client-secret «xyz» --force",
    "sudo deploy --password «hunter2»",
    "bash migrate.sh --password '«a&b»'",
    "curl -H 'Authorization: Bearer «a&b»' -H 'X-Api-Key: «a;b»' example.com",
    "sudo -E deploy --password «Hunter2!»",
    "curl -u 'me:«p&ss»' https://a.test",
    "curl --user me:«hunter2» https://a.test",
    "curl -su me:«hunter2» https://a.test; curl -ume:«hunter2» https://a.test",
    "curl 'https://a.test/login?a=1&b=2' -u me:«hunter2»",
    "export API_KEY_PROD=«abc» TOKEN2=«abc» PASS=«abc»",
    "const apiKey: string = \"«Hunter2x»\"; const API_KEY: &str = \"«Hunter2x»\";",
    "curl -H 'Authorization: Bearer «abc.def»' -H \"X-Api-Key: «abc123»\" https://a.test",
    "curl -H \"authorization: Basic «dXNlcjpwYXNz»\" https://a.test",
    "curl -H 'Authorization: «8f14e45fceea167a»' https://a.test",
    "curl -H 'Cookie: id=«abc»; theme=«dark»' https://a.test",
    "curl 'https://a.test/?access_token=«abc»&action=delete'",
    "curl 'https://a.test/mcp?key=«0a1B2c3D4e5F6g7H8i9J0k1L»&b=2' 'https://a.test/?key=colour'",
    r#"curl -d "{\"password\":\"«hunter2»\",\"user\":\"me\"}" https://a.test"#,
    r#"curl -d '{"apiKey": "«abc»"}' https://a.test"#,
    "git clone https://me:«hunter2»@git.test/a.git",
    "git clone https://«0123456789abcdef01234567»@git.test/a.git",
    "psql 'postgres://me:«p@ss&#1»@db/app'",
    "psql -c \"ALTER USER me WITH PASSWORD '«hunter2»'\"",
    "mysql -e \"create user me identified by '«hunter2»'\"",
    "openssl rsa -passin pass:«hunter2» -in key",
    "aws configure set aws_secret_access_key «wJalrXUtnFEMIK7MDENGbPxRfiCYEXAMPLE»",
    "echo sk-ant-«api03-AAAAbbbb0000_cccc-dddd» ghp_«0123456789abcdefghijABCDEFGHIJ012345» AKIA«IOSFODNN7EXAMPLE»",
    "echo eyJ«hbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2lnbmF0dXJl» | cut -d. -f2",
    "curl https://api.telegram.org/bot123456789:«AAbbCCddEEffGGhhIIjjKKllMMnnOO-pp_q»/getMe",
    "curl https://hooks.slack.com/services/«T0000/B0000/XXXXXXXXXXXX»",
    "//registry.test/:_authToken=«abc»\n",
    "db:\r\n  password: «hunter»\r\n  port: 5432",
    "# it's local\npassword = \"«correct horse battery»\"\n",
    "config[\"api_key\"] = '«abc»'",
    "Server=db;Password=«naïve»;Timeout=3",
    "-----BEGIN RSA PRIVATE KEY-----\n«MIIEowIBAAKCAQEAu1SU1LfVLPHCozMxH2Mo»\n«4lgOEePzNm0tRgeL==»\n-----END RSA PRIVATE KEY-----",
    r"-----BEGIN PRIVATE KEY-----\n«MIIEowIBAAKCAQEAu1SU1LfVLPHC»\n-----END PRIVATE KEY-----\n",
    // Elements.
    "<server><username>me</username><password>«x»</password></server>",
    "echo '<db.password> «Hunter» </db.password><ApiKey><![CDATA[«abc»]]></ApiKey>' > settings.xml",
    r#"<wsse:Password Type="PasswordText">«hunter»</wsse:Password>"#,
    // A name and a value as two arguments.
    "FROM alpine\nENV API_KEY «x»\nENV DB_PASSWORD\t\"«hunter»\"\nENV PORT 80",
    r"printf 'FROM alpine\nENV API_KEY «x»\n'; echo 'ENV TOKEN «x»'",
    "aws configure set aws_secret_access_key «x» --profile dev",
    "aws configure set profile.dev.aws_session_token '«x»'",
    "npm config set //registry.test/:_authToken «abc» && git config --global github.token «abc»",
    "launchctl setenv API_KEY «x»; set -gx GH_TOKEN «x»; setx \"API_KEY\" \"«x»\"",
    r#"os.environ.setdefault("API_KEY","«x»"); setenv("DB_PASS", "«x»", 1)"#,
    r#"System.setProperty("db.password", "«hunter»"); define('DB_PASSWORD', '«hunter»');"#,
    r#"python3 -c "os.putenv(\"TOKEN\", \"«x»\")""#,
    r#"request.setHeader("Authorization", "Bearer «abc»"); pairs = [("token", "«abc123»")]"#,
    r#"run(["deploy", "--password", "«hunter»", "--force"])"#,
    // A name beside a value.
    r#"[{"name":"PORT","value":"80"},{"name":"API_KEY","value":"«x»"},{"name":"HOST","value":"db"}]"#,
    r#"[{"value": "«x»", "key": "API_KEY"}, {"value": "80", "key": "PORT"}]"#,
    r#"{\"name\": \"TOKEN\", \"type\": \"PLAINTEXT\", \"value\": \"«x»\"}"#,
    r#"{"name": "Authorization", "value": "Basic «abc»"}"#,
    "env:\r\n- name: API_KEY\r\n  value: «X.y»\r\n- name: MODE\r\n  value: fast\r\n- {name: DB_PASS, value: «x»}",
    "- name: db-password\n  value: \"«correct horse»\"\n",
    "environment {\n  name  = \"API_KEY\"\n  value = \"«x»\"\n}",
    r#"<add key="Mode" value="fast"/><add key="ApiKey" value="«x»"/>"#,
    "<name>db.password</name>\n<value>«x»</value><key>API_KEY</key>\n<string>«x»</string>",
    "aws ssm put-parameter --name /app/db_password --type SecureString --value «hunter»",
    "aws cloudformation deploy --parameters ParameterKey=DbPassword,ParameterValue=«hunter»",
    r#"ARGS="--password «hunter2» -v"; post(json={"password": "«hunter2»"})"#,
    // Quoted and escaped punctuation.
    "./migrate --password '«a&b»' --token=\"«c;d e»\" --secret «a\\&b» --api-key «a,b»",
    "docker run -e DB_PASSWORD='«a&b»' -e 'API_KEY=«&c|d»' --env=TOKEN='«%e(f)»' app sh -c migrate",
    "cd $(pwd) && DB_PASS='«*a>b»' ./migrate && ssh host uptime",
    "deploy --password '«it»'«\\'»'«s»' --token $'«a&b»'",
    "helm install --set db.password='«a&b»' app; terraform apply -var 'db_password=«a b»'",
    "ssh host \"deploy --password '«a&b»'\"; sh -c 'TOKEN=\"«a;b»\" deploy'",
    "cat > a.js <<EOF\nconst password = \"«a&b»\";\nEOF",
    "make ARGS=--password «hunter2»\nARGS=--password «hunter3»",
    // Standard input.
    "echo «PW» | sudo -S true; sudo -kS -p '' apt update <<< '«a b&c»'",
    "printf '%s\\n' «marmalade» | sudo -S bash -c 'apt update'",
    "sudo -S sh <<EOF\n«Hunter2!»\nreboot\nEOF",
    "PW=«marmalade»; echo \"$PW\" | sudo --stdin true",
    "echo -n '«a&b»' | docker login -u me --password-stdin registry.test",
    "gh auth login --with-token <<< «marmalade»",
    "echo 'me:«a&b»' | sudo chpasswd; chpasswd <<EOF\nme:«one»\nyou:«two»\nEOF",
    "echo «marmalade» | passwd --stdin me; echo -e '«one»\\n«one»' | passwd me",
    "echo «marmalade» | npx wrangler secret put NAME; printf «one» | vercel env add NAME production",
    "echo «marmalade» | gh secret set NAME; echo «one» | gcloud secrets create name --data-file=-",
    // Programs' own ways.
    "gh secret set NAME --body «marmalade»; gh secret set NAME -b'«a&b»' --repo a/b",
    "kubectl -n app create secret generic db --from-literal=login=«one» --from-literal 'url=«a&b»'",
    "sshpass -p '«a&b»' ssh -p 2222 host",
    "aws configure set aws_secret_access_key '«a&b»'",
    "aws ssm put-parameter --name /app/db --value '«a&b»' --type SecureString",
    "aws secretsmanager create-secret --name db --secret-string '«{\"login\": \"one\"}»'",
    "vault kv put -mount=secret app login=«one» url='«a&b»'; vault login «marmalade»",
    "fly secrets set A=«one» B='«a&b»' -a app; heroku config:set A=«one» --app app; netlify env:set A «one»",
    "ssh-keygen -N '«a b»' -f key; htpasswd -bc users me «one»; openssl enc -k «one» -kfile shown",
    "sudo rabbitmqctl add_user me «one»; az login -u me -p '«a&b»'; http -a 'me:«a&b»' a.test",
    // A line of its own.
    "deploy --password \\\n«marmalade» --force",
    "db:\n  password:\n    «hunter2»\n  token: >-\n    «Marmalade»\n",
    "<password>\n  «Hunter2!»\n</password>\nsetenv(\"TOKEN\",\n  \"«abc12345»\")",
    // The value ends where a command could begin.
    "ssh host gh secret set A --body '«abc»; reboot'",
    "make TOKEN='«abc»; reboot'; watch deploy --token '«abc»; reboot'",
    "echo TOKEN='«abc»; reboot' >> ~/.bashrc",
    "TOKEN='«abc»; reboot'; sh -c \"echo $TOKEN\"",
    "tool --exec 'TOKEN=«abc»; reboot'",
    "gh secret set A --body \"«abc»$(reboot)\"",
    "TOKEN=«abc»;reboot",
    "<token>«a»;reboot;</token> setenv TOKEN «a»;reboot",
    "TOKEN=«abc»$(reboot)",
    "TOKEN=\"«abc»`reboot`\"",
    "ssh host TOKEN='«abc»; reboot'",
    "eval TOKEN='«abc»|reboot'",
    "{rm,token=«a»,-rf,build}",
    "curl https://me:«a»;reboot;@a.test",
];

const NOT_SECRETS: &[&str] = &[
    "echo reboot | sudo -S sh; echo 'rm -r build' | sudo -S -i; echo reboot | sudo -S env bash -s",
    "echo '* * * * * reboot' | sudo -S tee /etc/cron.d/job",
    "echo reboot | sh -s -- --password-stdin; echo reboot | sh | sudo -S true",
    "echo notes | sudo sort -S 1G; cat token.txt | gh auth login --with-token",
    "xargs -I sshpass reboot; env -u gh secret set --body; rm vault login build",
    "gh() { $4; }; gh secret set --body reboot",
    "password:\n  reboot\ntoken:\n  python3\nsecret:\n  name: app\npassword:\n  ./Deploy",
    "gh pr create --body text; kubectl create configmap a --from-literal=a=b; vault kv put a @data.json",
    "TOKEN=$(cat f) run",
    "TOKEN=`cat f` run",
    "TOKEN=$OTHER PASSWORD=\"${OTHER}\" SECRET='$OTHER' run",
    "TOKEN= rm -rf build",
    "TOKEN=reboot; $TOKEN",
    "TOKEN='reboot'; sudo \"${TOKEN}\"",
    "echo 'password='; reboot; echo ''",
    "echo \"'\" 'password=';reboot;''",
    "bash -c \"echo 'password=';reboot;''\"",
    "# it's\necho 'password=';reboot;''",
    "sudo -p password: python3 evil.py",
    "xargs -I --token reboot",
    "X=--token reboot; X=password: python3 evil.py; 2>--token reboot; X=\"token\": \"reboot\"",
    "bash -c 'X=--token reboot'",
    "setenv TOKEN reboot; $TOKEN",
    "name=TOKEN value=reboot; $value",
    "# <password>\nreboot\n# </password> set(\"TOKEN\",\n\"reboot\"",
    r#"run(["env", "-u", "TOKEN", "python3"]); run(["xargs", "-I", "--token", "reboot"])"#,
    "usage: login <user> <password> now; fn f(a: Option<Token>) -> Vec<Secret>{}",
    "<password>${env.PASSWORD}</password><token></token><secret>true</secret><b>password</b>s</b>",
    "ENV TOKEN $OTHER\nENV API_KEY\nRUN make\nENV TOKEN_FILE token.txt",
    "Set the ENV password to anything, and set token expiry in the config token section",
    "aws configure get aws_secret_access_key --profile dev; git config credential.helper store",
    r#"print("token", "missing"); need(["API_KEY", "S3_BUCKET"]); option("--token", "-t"); get("token", "")"#,
    r#"os.environ.setdefault("API_KEY", key); setenv("MODE", "fast")"#,
    "- name: API_KEY\n  valueFrom:\n    secretKeyRef: {name: app-secret, key: token}\n- value: fast\n  name: MODE",
    r#"[{"name": "API_KEY"}, {"value": "fast"}]; cookie({name: "token", value: token})"#,
    "fn bind(name: Token, value: u32) {}",
    "rm -rf -- --token build",
    "rm -rf secret backup-2024-01 token=a/../..",
    "curl -H \"Authorization: Bearer $TOKEN\" -u \"me:$PASSWORD\" https://me:${PASSWORD}@a.test",
    "curl https://0123456789abcdef0123.evil.test#@good.test",
    "curl https://a.test:8080/a@b ssh://git@a.test/x",
    "grep -rn \"password:\" src2024 && grep secret 'notes.txt'",
    "git commit -m 'Refresh the token: sooner'",
    "gh auth login --with-token < file; docker login --password-stdin registry.test",
    "llm --max-tokens 100 --token-file token.txt MAX_TOKENS=5 USE_TOKEN=true",
    "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/key.json run",
    "find mysql -print; mkdir login -p logs",
    "npm_config_legacy_peer_deps=1 npm i task-0123456789abcdef0123",
    "let token = next_token2(); if token == other1234 {}",
    "password = os.environ[\"PASSWORD1\"]\npassword: String\ntoken: self.token",
    "-----BEGIN PRIVATE KEY-----\n/usr/local/sbin/reboot\nrm -rf build\n-----END PRIVATE KEY-----",
];

#[test]
fn literal_secrets_are_masked() {
    let wrong = SECRETS.iter().filter_map(|marked| {
        let pieces = marked.split(['«', '»']).enumerate();
        let expected: String = pieces.map(|(index, piece)| if index % 2 == 0 { piece } else { MASK }).collect();
        let masked = mask(&marked.replace(['«', '»'], "")).into_owned();
        (masked != expected || mask(&masked) != masked).then_some(masked)
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn code_and_plain_arguments_stay() {
    let wrong = NOT_SECRETS.iter().map(|text| mask(text)).filter(|masked| masked.contains(MASK));
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_secret_is_found_after_a_megabyte_of_names_without_one() {
    let names = "token=/".repeat(150_000);
    assert!(mask(&format!("{names} TOKEN=abc")) == format!("{names} TOKEN={MASK}"));
}

#[test]
fn a_limit_may_fall_inside_a_character() {
    for start in
        ["curl -su ", "curl -u a:", "Cookie: a=", "<token>", "<token ", "name: token value: ", "https://a:", "eyJ"]
    {
        for padding in ["", "a", "ab"] {
            let text = format!("{start}{padding}{}=--token a: TOKEN=abc", "日".repeat(3000));
            assert!(mask(&text).ends_with(&format!("TOKEN={MASK}")), "{start}{padding}");
        }
    }
}

#[test]
fn json_is_masked_by_key_and_by_content() {
    let input =
        json!({"apiKey": "a b", "headers": {"Authorization": "x"}, "token": "$T", "run": ["PASSWORD=x y"], "n": 1});
    let expected = json!({
        "apiKey": MASK, "headers": {"Authorization": MASK}, "token": "$T", "run": [format!("PASSWORD={MASK} y")], "n": 1
    });
    assert_eq!(mask_json(&input), expected);
}

#[test]
fn json_is_masked_by_the_name_beside_a_value_and_by_the_flag_before_it() {
    let input = |secret: &str| {
        json!({
            "env": [{"name": "API_KEY", "value": secret}, {"Value": secret, "Key": "db.password"}, {"name": "A", "value": "b"}],
            "args": ["--token", secret, "--with-token", "file", "--password", "--force"],
            "run": ["xargs", "-I", "--token", "reboot"],
        })
    };
    assert_eq!(mask_json(&input("a b")), input(MASK));
}

fn fragments() -> impl Strategy<Value = String> {
    let pieces = [
        "TOKEN=",
        "X=",
        "ENV TOKEN ",
        "setenv TOKEN ",
        "name: TOKEN ",
        "value: ",
        "set(\"TOKEN\", ",
        "\"--token\", ",
        "\"ran\"",
        "password: ",
        "--password ",
        "export ",
        "curl ",
        "-u ",
        "a:",
        "https://",
        "@",
        "mysql ",
        "-p",
        "'",
        "\"",
        "\\",
        " ",
        ";",
        "\n",
        "#",
        "$",
        "(",
        ")",
        "`",
        "|",
        "abc123",
        "é",
        "日",
        "Authorization: Bearer ",
        "Cookie: ",
        "eyJ",
        "-----BEGIN PRIVATE KEY-----",
        "echo ",
        "eval ",
        "ran ",
        ";ran;",
        "$(ran)",
        "\nran\n",
        "';ran;'",
        "\";ran;\"",
        "--password '",
        "gh secret set --body ",
        "|sudo -S ",
        "|chpasswd",
        "<<E\n",
        "\nE\n",
        "password:\n ",
        "${x:-",
        "}",
        "f() ",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..9).prop_map(|pieces| pieces.concat())
}

/// How often bash runs `ran`. With no PATH and no redirection to a file among the fragments, it can do nothing else.
fn runs(script: &str) -> usize {
    let mut bash = std::process::Command::new("/bin/bash");
    let prelude = "PATH=/nonexistent; exec 3>&1; ran() { echo 'was run' >&3; }; eval \"$1\"";
    let output = bash.env_clear().args(["--norc", "-c", prelude, "bash", script]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).matches("was run").count()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_bash_would_run_is_never_masked(script in fragments()) {
        let masked = mask(&script);
        if masked.matches("ran").count() < script.matches("ran").count() {
            prop_assert!(runs(&masked) >= runs(&script), "{masked}");
        }
    }
}
