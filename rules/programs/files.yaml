# Programs that list, copy, change, pack and remove files.

ls gls dir vdir:
  does: lists shallow skips-hidden
  flags: any -d --directory
  operands: name
  when:
    -aAf --all --almost-all: hidden
    -R --recursive: recursive
    -lgon --format --full-time: shows-owners
    -lgonsimxCFpQZ --format --size --inode --classify --full-time: reshapes
  examples:
    harmless: [ls -la, ls ~/.ssh, ls $ANYTHING, /bin/ls src, ls *.md | xargs cat]
    exec: [./ls, LD_PRELOAD=x.so ls, PATH=. ls]

eza exa lsd:
  does: shows-owners
  flags: any --config-file=read
  operands: name
  examples: {harmless: [eza -la --tree], secrets: [lsd --config-file .env]}

df mountpoint:
  does: sees-system
  flags: any
  operands: name
  examples: {harmless: [df -h]}

stat readlink realpath namei lsattr getfacl:
  does: shows-owners
  flags: any
  operands: name
  examples: {harmless: [stat -c %s .env, readlink -f a]}

mdls:
  does: long-flags
  flags: -name= -raw -nullMarker= -plist=output
  operands: name
  examples: {harmless: [mdls -name kMDItemKind a.pdf], create: [mdls -plist out a.pdf]}

du:
  flags: any --files0-from=read -X=read --exclude=
  operands: name
  examples: {harmless: [du -sh * | sort -h], secrets: [du --files0-from=.env]}

file:
  flags: -bhiIkLNprsz0 -eF= -f=read --brief --mime --mime-type --mime-encoding --dereference --no-dereference --extension --keep-going
  operands: name
  info: -v
  examples: {harmless: [file -b a.bin, file *], exec: [file -C -m magic]}

# In `-Lo 1 out`, each letter takes a word of its own. So the values of `-L`, `-I` and `-P`, even a `--`, count as operands.
tree:
  does: passes-flags shows-owners
  flags: >
    -adfFiplsughDCnNQrtvUxJXAScq -LIP0123456789 --dirsfirst --filesfirst --noreport --prune --du --si --gitignore --matchdirs
    --ignore-case --charset= --filelimit= --sort= --timefmt= --inodes -o=write
  operands: name
  examples:
    harmless: [tree -L 2 -I node_modules, tree -aL2]
    create: [tree -o out.txt, tree -Lo 1 out.txt, tree -I -- -o out.txt]
    exec: [tree -R -H .]

find gfind bfs:
  operands: find
  examples:
    harmless:
      - find . -name '*.rs' -not -path './target/*'
      - find src -type f \( -name '*.ts' -o -name '*.tsx' \) -exec wc -l {} +
      - find . -name node_modules -prune -o -name '*.md' -print0 | xargs -0 grep -n TODO
      - find . -name -delete
      - find / -name '*.pem'
      - find . -name '*.md' -exec sh -c 'head -1 "$1"' _ {} \;
    delete: ["find . -name '*.pyc' -delete", "find . -empty -exec rmdir {} +", "find ~ -name '*.tmp' -delete"]
    create: [find . -fprint out.txt]
    exec: ["find . -exec ./fix {} ';'", "find . -exec sh -c 'cat {}' ';'"]
    secrets: ["find . -name '.env*' -exec cat {} +", find ~/.ssh -type f | xargs cat]
    wipe: [find / -delete, "find ~ -type f -exec rm {} +", find /etc | xargs rm -rf]
    read: [find $WHERE -name x]

fd fdfind:
  does: lists skips-hidden
  flags: >
    -IsiFapL01qg -tdESc= -e=extension --type= --extension=extension --max-depth= --min-depth= --exclude= --size= --color= --no-ignore --no-ignore-vcs
    --glob --regex --fixed-strings --absolute-path --full-path --follow --print0 --ignore-case --case-sensitive --max-results=
    --changed-within= --changed-before= --strip-cwd-prefix
  operands: sought name
  when: {-Hu --hidden --unrestricted: hidden, -l --list-details: reshapes, -xX=each --exec=each --exec-batch=each: reshapes}
  examples: {harmless: [fd -e rs, "fd -e md -x head -1 {}"], secrets: ["fd -H '^\\.env' -x cat"], exec: [fd -x ./fix], delete: [fd -e tmp -X rm]}

locate plocate mlocate mdfind:
  does: sees-system
  flags: any
  operands: text
  examples: {harmless: [locate -i readme]}

# It hands an operand that ends like an archive to a shell, so only the usual folders are known to be harmless.
cloc:
  flags: --by-file --quiet --json --csv --md --exclude-dir= --exclude-ext= --include-lang= --exclude-lang=
  operands: word
  examples: {harmless: [cloc src/components tests, cloc . --exclude-dir=dist], exec: [cloc --vcs=./x ., "cloc \"a';id;'.zip\""]}

tokei dust duf:
  flags: -fCr -etsdn= --files --exclude= --sort= --type= --depth=
  operands: name
  examples: {harmless: [tokei src, dust -d 2]}

scc:
  flags: -cdtw -finsx= --by-file --sort= --format= --include-ext= --exclude-ext= --exclude-dir= --no-cocomo --no-complexity -o=write --output=write
  operands: name
  examples: {harmless: [scc --by-file -s lines src], create: [scc -do out.txt]}

mkdir mkfifo:
  does: create
  flags: -pv -m= --parents --verbose --mode=
  operands: write
  examples: {create: [mkdir -p a/b], settings: [mkdir .git/hooks/x]}

mktemp mknod:
  does: create
  examples: {create: [mktemp -d]}

touch:
  does: create
  flags: -acmh -dt= -r=name --date= --reference=name --no-create
  operands: write
  examples: {create: [touch a.txt], settings: [touch .cube/rules.yaml]}

cp gcp ditto:
  does: create copies
  flags: -finpuvTxX -S=suffix --suffix=suffix --force --no-clobber --preserve --update --verbose --no-target-directory
  operands: read... destination
  when:
    -t=destination --target-directory=destination: {operands: read}
    # These keep a link a link.
    -arRPd --archive --recursive --no-dereference: recursive
    -LH --dereference: follows
  examples:
    create: [cp a b, cp -r src /tmp/copy, cp .env.example .env]
    secrets: [cp .env /tmp/x, cp -r ~/.ssh /tmp]
    settings: [cp settings.json .claude/, cp hook .git/hooks/pre-commit, cp -t ~/.config/cube rules.yaml, cp -S .json a .mcp]
    wipe: [cp image.iso /dev/sdb]

install:
  does: create
  flags: -Dcpv -mog= --mode= -S=suffix --suffix=suffix
  operands: read... destination
  when: {-d --directory: {operands: write}, -t=destination: {operands: read}}
  examples: {create: [install -m 755 app /usr/local/bin/app]}

mv gmv:
  does: update copies
  flags: -finuvT -S=suffix --suffix=suffix --force --no-clobber --verbose --no-target-directory
  operands: move... destination
  when: {-t=destination --target-directory=destination: {operands: move}}
  examples:
    update: [mv a b, mv ~/* /mnt/backup/]
    settings: [mv .claude /tmp/x, mv x ~/.zshrc, mv .cube old, mv --suffix=rc a/.zsh b ~/]
    secrets: [mv .env notes.txt]
    wipe: [mv /etc /tmp/etc, mv /* /tmp]

ln link:
  does: create spreads links
  flags: -sfnvT -S=suffix --suffix=suffix --symbolic --force --no-dereference --no-target-directory
  operands: mention... destination
  examples: {create: [ln -s a b], secrets: [ln -s ~/.ssh/id_rsa key], settings: [ln -sf /tmp/x .git/hooks/pre-push, ln -sbS.json a .mcp]}

rename mmv:
  does: update
  examples: {update: ["rename 's/a/b/' *.txt"]}

rm grm:
  does: delete
  flags: -fivdIPx --force --verbose --dir --interactive --one-file-system --preserve-root --no-preserve-root
  operands: delete
  when: {-rR --recursive: recursive}
  examples:
    delete: [rm a.txt, rm -rf build node_modules, rm -rf /tmp/x, rm -rf ~/project/dist, rm -rf "$DIR", "rm -rf '~'", rm .env]
    loss: [rm -rf ./*, rm -rf ~/project, rm -rf "$DIR"/*]
    secrets: [rm ~/.aws/config, rm -f /etc/shadow]
    wipe:
      - rm -rf /
      - rm -fr ~/
      - rm --recursive --force "$HOME"
      - rm -r /*
      - rm -rf ..
      - rm -Rf /usr/../etc
      - rm -f /bin/*
      - rm / --rec
      - rm -rf /home/$USER
      - rm -rf ~/{*,.*}
    settings: [rm -rf .claude, rm .git/hooks/pre-commit, rm -rf ~/.config/cube]

trash trash-put rimraf srm:
  does: delete recursive
  operands: delete
  examples: {delete: [trash build], wipe: [rimraf ~]}

unlink:
  does: delete
  operands: delete
  examples: {delete: [unlink a]}

rmdir:
  does: delete
  operands: name
  examples: {delete: [rmdir empty]}

shred wipe:
  does: delete
  flags: -fuvzx -ns=
  operands: write
  examples: {delete: [shred -u a], wipe: [shred /dev/nvme0n1]}

truncate fallocate:
  does: update
  flags: -c -sl= --size=
  operands: write
  examples: {update: [truncate -s 0 app.log], settings: [truncate -s0 ~/.local/share/cube/audit.db]}

chmod chown chgrp chattr chflags:
  does: update
  flags: -fvchHLP
  operands: text attributes
  when: {-R --recursive: recursive, --reference= -rwx: {operands: attributes}}
  examples:
    update: [chmod +x run.sh, chmod -R 755 build, chown -R me /var/www, chmod 700 ~]
    wipe: [chmod -R 777 /, sudo chown -R me /usr, chmod -R -x ~]
    settings: [chmod -x .git/hooks/pre-commit]

setfacl:
  does: update
  flags: -bk -mx=
  operands: attributes
  when: {-R --recursive: recursive}
  examples: {update: ["setfacl -m u:a:r file"]}

xattr:
  flags: -lrvxsp
  operands: name
  when: {-wdc: update}
  examples: {harmless: [xattr -l a], update: [xattr -d com.apple.quarantine a, xattr -pc a]}

dd:
  operands: dd
  examples:
    harmless: [dd if=a.bin bs=1 count=16]
    create: [dd if=/dev/zero of=disk.img bs=1M count=1]
    wipe: [dd if=/dev/zero of=/dev/sda, sudo dd of=/dev/rdisk2 if=a.img]
    secrets: [dd if=~/.ssh/id_rsa]

dcfldd dc3dd:
  does: exec
  operands: dd
  examples: {wipe: [dcfldd if=/dev/zero of=/dev/sdb]}

ddrescue:
  does: update
  operands: mention write
  examples: {update: [ddrescue a.img b.img], wipe: [ddrescue -f /dev/zero /dev/sdb]}

tar gtar bsdtar:
  does: old-flags update spreads
  flags: -vzjJaZpk -f=local -C=name --file=local --directory=name --verbose --gzip --bzip2 --xz --zstd --exclude= --wildcards --strip-components=
  when:
    -t --list: read
    -c --create: create
    -xruA --extract --get --append --update: update
    -IF=shell --use-compress-program=shell --to-command=shell --checkpoint-action= --info-script=shell --rsh-command=: exec
    --delete --remove-files: delete
  examples:
    harmless: [tar -tzf a.tgz, tar tvf a.tar]
    create: [tar czf a.tgz src]
    update: [tar -xf a.tar]
    exec: [tar -tf a.tar --checkpoint-action=exec=id, tar -tf a.tar --index-file=out]
    read: ["tar -tf host:a.tar"]
    secrets: [tar czf keys.tgz ~/.ssh]

unzip:
  does: update flags-first spreads
  flags: -qCa1 -x= -d=write
  when: {-lvtZpcz: read, -onuf -d=write: update}
  examples: {harmless: [unzip -l a.zip, unzip -p a.zip README, unzip -Z1 a.zip], update: [unzip a.zip, unzip -1 a.zip, unzip a.zip '*' -l]}

zipinfo:
  flags: any
  examples: {harmless: [zipinfo -1 a.zip]}

zip:
  does: create
  when: {-md --move --delete: delete}
  examples: {create: [zip -r a.zip src], secrets: [zip a.zip .env]}

gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd pigz brotli:
  does: update
  flags: -fqvkn --NUMBER --force --quiet --keep --best --fast
  operands: edit
  when:
    -lt --list --test: {does: read, operands: read}
    -d --decompress: {does: update, operands: edit}
    -c --stdout --to-stdout bare: {does: read, operands: read}
    -o=write: create
  examples: {harmless: [gzip -dc a.gz, gzip -l a.gz, cat a | gzip | wc -c], update: [gzip a, gunzip a.gz, xz -t -d a.xz], secrets: [gzip -c .env]}

lz4 compress uncompress:
  does: update flags-first
  flags: -dfqv
  operands: edit
  when: {-c bare: {does: read, operands: read none}}
  examples: {harmless: [lz4 -dc a.lz4], update: [lz4 -l a], exec: [lz4 -c a b]}

7z 7za 7zz unrar:
  commands: {l t: read, a: create, x e u: update, d: delete}
  examples: {harmless: [7z l a.7z], update: [7z x a.7z]}

cpio pax ar:
  does: update
  examples: {update: [cpio -id < a.cpio]}

rsync:
  does: update downloads
  flags: -avzhPrlptgoDuciqn --exclude= --include= --progress -e=shell --rsh=shell --suffix=suffix --backup-dir=backups
  operands: read... destination
  when: {--delete* --del: delete mirrors, --remove-source-files: delete, -n --dry-run: dry-run}
  examples:
    update: [rsync -av src/ /tmp/copy/, "rsync -a dist host:/srv"]
    delete: [rsync -a --delete a/ b/]
    settings: [rsync -b --suffix .json a .mcp, rsync -ab --backup-dir ../.claude a/ b/, rsync -ab --backup-dir=/home/me a/ b/]
    wipe: [rsync -a --delete empty/ ~/]
    secrets: ["rsync ~/.aws/credentials host:"]

# Even a flag's value can be `@file`, a file of more arguments.
readelf objdump size otool c++filt addr2line:
  flags: -aAbCdDefgGhHlLnprRsStTuUvVWwx -jM=read --demangle --wide --syms --dynamic --headers --disassemble --section=read --no-show-raw-insn
  operands: read
  examples: {harmless: [readelf -d app, objdump -d -M intel -j .text app], secrets: [objdump -j @.env app]}

nm:
  flags: -aACDgjlmnoprsSuUvWx -ft=read --demangle --defined-only --undefined-only --dynamic
  operands: read
  examples: {harmless: [nm -C app, nm -gj app], exec: [nm --plugin x.so app, nm -j --plugin=x.so app], secrets: [nm @.env]}

ldd:
  does: exec
  examples: {exec: [ldd ./app]}

identify:
  does: long-flags
  flags: -verbose -ping -format=mention
  operands: file-or-address
  examples: {harmless: [identify a.png], exec: [identify -write b.png a.png, "identify '|id'"]}

ffprobe:
  does: long-flags
  flags: -v= -loglevel= -hide_banner -show_format -show_streams -show_entries= -select_streams= -of= -print_format= -count_frames -i=local
  operands: local
  info: -version
  examples: {harmless: [ffprobe -v error -show_format a.mp4], read: ["ffprobe http://example.com/a.mp4"]}

ffmpeg convert magick mogrify sips pandoc exiftool sox:
  does: create
  info: -version
  examples: {harmless: [ffmpeg -version], create: [ffmpeg -i a.mov a.mp4]}
