//! Whatever random calls do to files and to git, undoing them finds the tree the same, and so does undoing that.

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 24;
const PATHS: [&str; 8] = ["a.txt", "b.txt", "src", "src/deep", "src/main.c", "src/link", "new", "new/inner"];
/// `A` and `B` stand for paths inside the project, and `N` for a small number. Many of these fail, which is fine.
const OPERATIONS: [&str; 28] = [
    "echo N > A",
    "echo N >> A",
    "rm -rf A",
    "mkdir -p A",
    "mv A B",
    "cp -R A B",
    "rm -rf A; ln -s nowhere-N A",
    "rm -rf A; echo N > A",
    "chmod 7N0 A",
    "echo N > A.log",
    "git add -A",
    "git add A",
    "git rm -rq --cached A",
    "git commit -qm N",
    "git commit -qam N",
    "git commit -q --amend -m N",
    "git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git switch -qc topic-N",
    "git switch -q main",
    "git switch -q --detach",
    "git branch -D topic-N",
    "git merge topic-N",
    "git tag -f tag-N",
    "git stash -qu",
    "git stash pop",
    "git clean -qfdx",
    "git reflog expire --expire=now HEAD main; git gc -q --prune=now",
];

fn script(random: &mut Rng) -> String {
    let mut script = String::from("exec > /dev/null 2>&1\n");
    for _ in 0..random.usize(1..8) {
        let operation = random.choice(OPERATIONS).unwrap();
        let mut words = Vec::new();
        for word in operation.split(' ') {
            words.push(match word {
                "A" | "A;" | "A.log" => word.replace('A', random.choice(PATHS).unwrap()),
                "B" => random.choice(PATHS).unwrap().to_owned(),
                _ => word.replace('N', &random.u8(..3).to_string()),
            });
        }
        script += &format!("{}\n", words.join(" "));
    }
    script + "true\n"
}

#[test]
fn random_calls_are_undone_exactly_and_so_is_the_undo() {
    let mut undos = 0;
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let sandbox = project("");
        let play = |script: &str| Running::start(sandbox.command("sh").args(["-c", script]), "").finish().success();
        play(&script(&mut random));
        let before = state(&sandbox);

        let agent = Agent::new(&sandbox, "agent");
        let mut ids = Vec::new();
        let mut story = format!("seed {seed}\n");
        for _ in 0..random.usize(1..4) {
            let script = script(&mut random);
            let call = agent.start("make");
            play(&script);
            ids.push(agent.end(call));
            story += &script;
        }
        let after = state(&sandbox);

        let words: Vec<_> = ["undo"].into_iter().chain(ids.iter().map(String::as_str)).collect();
        let undone = sandbox.cube(&words);
        assert_eq!(undone.code, Some(0), "{story}{}{}", undone.stdout, undone.stderr);
        expect(&sandbox, &before, &story);
        if after != before {
            sandbox.cube(&["undo", &newest_id(&sandbox)]).success();
            expect(&sandbox, &after, &format!("redoing {story}"));
            undos += 1;
        }
    }
    assert!(undos > SEEDS / 2, "only {undos} seeds changed anything");
}
