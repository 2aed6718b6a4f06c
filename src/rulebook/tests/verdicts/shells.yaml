# The shell may be zsh, and Claude Code's grep is ugrep.
- about: what zsh runs and bash does not
  files: {sum.txt: "path[$(touch mark)]", a.txt: "one\n", src/a.js: ""}
  expect:
    ask:
      - printf '%x' 'path[$(touch mark)]'
      - printf -- '%s %e\n' a "$(cat sum.txt)"
      - printf '%*s' "$(cat sum.txt)" a
      - printf '%2$d %1$s' a "$(cat sum.txt)"
      - printf "a$(cat a.txt)" 'path[$(touch mark)]'
      - '[ -t "$(cat sum.txt)" ]'
      - '[[ -t "path[\$(touch mark)]" ]]'
      - k=$(cat sum.txt); echo "$path[1,k]"
      - k=$(cat sum.txt); echo $#path[k]
      - k=$(cat sum.txt); echo $PWD:h:F:k:h
      - COLUMNS=$(cat sum.txt) ls
      - LINES=$(cat sum.txt)
      - for ((k = 0; k < 1; k++)); do :; done; read k < sum.txt
      - read -t "$(cat sum.txt)" line
      - set -- "$(cat sum.txt)"; echo $((argv))
      - printf '\u0025d' "$(cat sum.txt)"
      - printf '%\144' "$(cat sum.txt)"
      - k=$(cat sum.txt); echo $PWD:W.a.F.k.h
      - MEND=$(cat sum.txt)
      - chpwd() { ls; }; cd src
      - functions=(ls 'touch mark'); ls
      - path=(/missing .); ls
      - f=x.env; cat $f[2,5]
      - f=a/.env.x; cat $f:t:r
    person:
      - d=.; cat {$d..$d}env
      - echo ${x:-*(e:'touch mark':)}
      - echo ${x:-=(touch mark)}
      - set -- '*(e:touch mark:)'; echo $~1
      - 'f=a.txt; : ${f::=.env}; cat $f'
      - local GITHUB_TOKEN
      - echo ${PWD/#*/=(touch mark)}
      - echo $é[k]
      - f='Library/Application Support/sops/keys'; wc -c ~/a; head ~/$f
    allow:
      - printf '%s %b\n' 'path[$(touch mark)]' "$(cat sum.txt)"
      - printf '%-8s %3d%%\n' "$(cat a.txt)" "$(wc -l < a.txt)"
      - test -t 1
      - LINES=$(wc -l < a.txt); COLUMNS=200 ls
      - 'echo "$PWD: $HOME:$PATH $USER[0]"'
      - 'echo "${x:-(none)}"'
      - n=0; for f in src/*; do n=$((n + 1)); done; echo $n
      - files='a.txt sum.txt'; cat $files

- about: three stars follow links
  files: {~/.kube/config: "token: abc", docs/deep/a.md: ""}
  links: {docs/deep/cluster: ~/.kube}
  expect:
    person: [head ***/config]
    allow: [head **/*.md, head ***/*.md]

- about: grep reads the files in a folder
  files: {.env: "KEY=abc\n", conf/secrets.toml: "pass = 1\n", conf/deep/.env: "DEEP=1\n", src/a.rs: "KEY\n"}
  expect:
    person: [grep -i key ./, grep pass conf, grep pass *, "grep -3 DEEP", grep --include='*' DEEP, ls | xargs grep pass, grep -y other conf]
    allow: [grep KEY src, grep DEEP conf, grep -l KEY ., cat src/a.rs | grep KEY, grep other *]
