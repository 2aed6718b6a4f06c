# Processes, users, services, disks and hardware.

whoami logname nproc id:
  does: prints-name sees-system
  flags: -ugGnr --all --user --group --groups --name
  operands: text
  examples: {harmless: [whoami, 'ls /home/$(whoami)'], secrets: ['cat /home/$(whoami)/.netrc']}

# On macOS, it runs its operands.
arch:
  does: prints-name
  operands: none
  examples: {harmless: [arch, 'ls build/$(arch)'], exec: [arch make]}

uname:
  flags: any
  operands: text
  when: {-smr: prints-name, -avpio --all --kernel-version --processor --hardware-platform --operating-system: reshapes}
  examples: {harmless: [uname -a, 'cat /boot/config-$(uname -r)'], read: ['cat $(uname -rv)']}

groups users who w uptime finger pinky free vmstat iostat mpstat vm_stat lscpu lsblk lsusb lsmod lsmem:
  does: sees-system
  flags: any
  operands: local
  examples: {harmless: [id -u, free -h, lsblk -f], read: ["finger $WHO"]}

getconf locale lsb_release sw_vers system_profiler ioreg netstat fc-list fc-match ipcs modinfo pwdx zdump:
  does: sees-system
  flags: any
  operands: text
  examples: {harmless: [sw_vers, netstat -tlnp, getconf PAGESIZE]}

# These print from any file that they are told to take for their table.
last pstree:
  does: outside
  flags: any -f=read --file=read
  operands: text
  examples: {harmless: [last -n 5, pstree -p], secrets: [last -f.env]}

findmnt:
  does: sees-system
  flags: any -F=read --tab-file=read
  operands: text
  examples: {harmless: [findmnt -T .], secrets: [findmnt -F/home/me/.netrc]}

lastlog:
  does: sees-system
  flags: -btu= --before= --time= --user=
  operands: none
  when: {-CS --clear --set: update}
  examples: {harmless: [lastlog -u me], update: [lastlog -Cu me]}

# `-e` starts a program.
pidstat:
  does: outside
  flags: -dHhIlRrstUuvw -CGpT= --human
  operands: text
  examples: {harmless: [pidstat -ru -p 12 1 3], exec: [pidstat 1 -e make]}

# `-n` and `-N` write a file of settings.
pmap:
  does: outside
  flags: -xXdqp --extended --device --quiet --show-path
  operands: text
  examples: {harmless: [pmap -x 12], exec: [pmap -n, pmap --create-rc-to=out]}

# `-q` and `-Q` ask a server, and save its answers.
lspci:
  does: sees-system
  flags: -bDkmnPtvx -ds=
  operands: none
  examples: {harmless: [lspci -nnk, "lspci -vs 00:02.0"], exec: [lspci -q]}

# FreeBSD's has `-o FILE`.
uuidgen:
  flags: -rtmsx -nN= --random --time --md5 --sha1 --namespace= --name=
  operands: none
  examples: {harmless: [uuidgen -r], exec: [uuidgen -o out]}

# `/s` names another host.
tasklist:
  does: outside
  operands: none
  examples: {harmless: [tasklist], exec: [tasklist /s example.com]}

date gdate:
  flags: -uRj -dv= -r=name -I? --date= --utc --universal --iso-8601 --rfc-* --reference=name -f=read --file=read
  operands: date
  when: {-j: {operands: text}, -s= --set=: update}
  examples: {harmless: [date, date -u +%FT%T, date -d yesterday +%s, 'cat log-$(date +%F).txt'], update: [date -s 12:00, date 010112002030], read: ['cat $(date +.env)']}

hostname:
  does: prints-name
  flags: -sfdiIaA --fqdn --short --all-ip-addresses
  when: {operand -F=: update outside, -fdiIaA --fqdn --all-ip-addresses: sees-system}
  examples: {harmless: [hostname -f], update: [hostname new-name]}

ps:
  does: outside
  flags: any -ex -oO=variable -puUCGgtq= --sort= --pid= --ppid= --format=variable --user=
  operands: ps
  when: {-E: secret}
  examples: {harmless: [ps aux --sort=-%mem, "ps -eo pid,etime", ps -ef, ps axo user, ps -p 12 -o comm=], secrets: [ps eww 1, ps auxe, ps -xe, ps -auxe]}

pgrep pidof:
  does: prints-name outside
  flags: -fxinovcs -uUPgGt= --full --exact --count --newest --oldest
  operands: process
  when: {-la -d= --list-name --list-full: reshapes}
  examples: {harmless: [pgrep -fl node, pgrep cube, 'ps -p $(pgrep node)']}

kill pkill killall skill:
  does: delete flags-first outside
  operands: process
  when: {-0: read}
  info: -l
  examples: {harmless: [kill -l, kill -0 12], exec: [pkill -0 node --signal KILL], delete: [kill 12, kill 12 -0, pkill -f kubectl], drive-cube: [pkill cube, killall -9 cube, 'kill $(pgrep cube)', "pkill -f 'cube serve'"]}

top:
  does: outside
  flags: -bcHiS1 -ndpuUolsw=
  operands: text
  examples: {harmless: [top -bn1, top -l 1]}

# These save their settings, and take keys that end processes from their input.
htop btop:
  does: exec outside
  examples: {harmless: [htop --version], exec: [echo k | htop]}

lsof:
  does: outside
  flags: -nPlwRUabV -pucd= -gisF?
  operands: text
  when: {-t: prints-name}
  examples: {harmless: ["lsof -i :3000", "lsof -nP -iTCP -sTCP:LISTEN", "lsof -ti:8080"], exec: [lsof -g -Dbout]}

fuser:
  does: outside
  flags: -vmua -n=
  when: {-k --kill: delete}
  examples: {harmless: [fuser 80/tcp], delete: [fuser -k 80/tcp]}

ss:
  does: outside
  flags: -tulnpaxsemio46rHw --tcp --udp --listening --numeric --processes --all
  operands: text
  when: {-K --kill: delete}
  examples: {harmless: [ss -tlnp], delete: [ss -K dst 10.0.0.1]}

getent:
  does: sees-system
  commands: {passwd group services protocols: read, hosts ahosts: remote, shadow gshadow: secret}
  examples: {harmless: [getent passwd me], secrets: [getent shadow]}

dmesg:
  does: outside
  flags: -THkxeLwrtP -lf= --ctime --human --level= --color
  when: {-cC --clear --read-clear: delete}
  examples: {harmless: [dmesg -T], delete: [dmesg -C]}

sysctl:
  does: outside
  flags: -anNehbA --all
  operands: setting
  when: {-wp --write --system --load: update}
  examples: {harmless: [sysctl -n hw.ncpu], update: [sysctl vm.swappiness=1]}

systemctl:
  does: global-flags outside
  flags: -alq -tpno= --user --system --all --full --quiet --no-* --plain --failed --value --type= --state= --property= --lines= --now
  commands:
    status is-* list-* cat get-default: {operands: text}
    show: private
    show-environment: secret
    start stop restart reload enable disable mask unmask daemon-reload reset-failed kill reboot poweroff: update
  examples: {harmless: [systemctl --user status app, systemctl list-units --failed], update: [systemctl restart app]}

journalctl:
  does: outside
  flags: -fexrkqal -uptoSUg= -bn? --unit= --user --user-unit= --since= --until= --lines? --priority= --output= --grep= --boot --follow --reverse --no-* --disk-usage --list-boots --utc
  operands: text
  when: {--vacuum-* --rotate: delete}
  examples: {harmless: [journalctl -u app -n 50 --no-pager], delete: [journalctl --vacuum-time=1d, journalctl -n --rotate, journalctl --lines --vacuum-size=1]}

service:
  does: update outside
  info: --status-all
  examples: {harmless: [service --status-all], update: [service nginx restart]}

# Without a subcommand, older versions take some from their input.
launchctl:
  does: exec outside
  commands: {list: read, print getenv: private, load unload start stop bootstrap bootout kickstart enable disable setenv: update, remove: delete}
  examples: {harmless: [launchctl list], update: [launchctl unload a.plist], exec: [cat a | launchctl]}

timedatectl hostnamectl localectl loginctl resolvectl:
  does: outside
  commands: {status show list-*: read, set-*: update}
  examples: {harmless: [timedatectl], update: [hostnamectl set-hostname a]}

crontab:
  does: update outside
  flags: -u=
  when: {-l: read, -e operand: update, -r: delete}
  examples: {harmless: [crontab -l], update: [crontab jobs.txt], delete: [crontab -r]}

at batch:
  does: exec outside
  operands: shell-script
  examples: {exec: [echo ls | at now]}

mount:
  does: outside
  flags: -lv -t=
  operands: text
  when: {operand -a: update}
  examples: {harmless: [mount], update: [mount /dev/sdb1 /mnt]}

umount swapon swapoff modprobe insmod rmmod renice ldconfig update-alternatives useradd usermod adduser groupadd passwd chsh chpasswd visudo:
  does: update outside
  operands: text
  examples: {update: [umount /mnt, usermod -aG docker me]}

userdel deluser groupdel:
  does: delete outside
  examples: {delete: [userdel bob]}

shutdown reboot halt poweroff init:
  does: exec no-help outside
  examples: {exec: [shutdown -h now, reboot --help]}

mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs newfs newfs_apfs newfs_hfs newfs_msdos blkdiscard pvcreate pvremove:
  does: delete outside
  operands: disk
  examples: {wipe: [mkfs.ext4 /dev/sda1, sudo mkfs -t xfs /dev/nvme0n1p2, blkdiscard /dev/sdb], delete: [mkfs.ext4 disk.img]}

wipefs:
  does: private outside
  operands: text
  when: {-a -o= --all --offset=: {does: delete, operands: disk}, -n --no-act: {does: private, operands: text}}
  examples: {wipe: [wipefs -a /dev/sda], read: [wipefs /dev/sda]}

parted:
  does: update outside
  flags: -s -a= --script
  groups: /dev/sd* /dev/nvme* /dev/vd* /dev/xvd* /dev/hd* /dev/mmcblk*
  operands: text
  when: {-l --list: private}
  commands: {print: private, mklabel mktable rm: wipe}
  examples: {read: [parted -l], wipe: [parted -s /dev/sda mklabel gpt], update: [parted disk.img mklabel gpt]}

fdisk gdisk sgdisk sfdisk cfdisk:
  does: update outside
  operands: text
  when: {-lp --list --print: private, -Zzo --zap-all --zap --clear --delete: {does: delete, operands: disk}}
  examples: {read: [fdisk -l], update: [fdisk /dev/sda], wipe: [sgdisk --zap-all /dev/sda]}

badblocks hdparm:
  does: exec outside
  operands: text
  when: {-w --security-erase= --security-erase-enhanced=: {does: delete, operands: disk}}
  examples: {exec: [badblocks -sv /dev/sdb], wipe: [badblocks -wsv /dev/sdb, hdparm --security-erase x /dev/sdb]}

nvme:
  does: exec outside
  commands: {format sanitize: {does: delete, operands: disk}}
  examples: {exec: [nvme list], wipe: [nvme format /dev/nvme1n1]}

nginx httpd apachectl:
  does: exec
  info: -v -V
  examples: {harmless: [nginx -v], exec: [nginx -s reload]}

cryptsetup:
  does: update outside
  commands: {luksFormat erase luksErase: {does: delete, operands: disk}}
  examples: {wipe: [cryptsetup luksFormat /dev/sda2]}

diskutil:
  does: outside
  groups: apfs
  commands:
    list info: {operands: text}
    erase* zeroDisk randomDisk secureErase partitionDisk reformat deleteContainer deleteVolume: {does: delete, operands: disk}
    mount* unmount* eject: {does: update, operands: text}
  examples: {harmless: [diskutil list], wipe: [diskutil eraseDisk APFS Empty disk2]}

blkid:
  does: outside
  flags: -os=
  operands: text
  examples: {harmless: [blkid]}

# `-lgc` and `-dm` are flags of their own, which change the device.
nvidia-smi:
  does: long-flags outside
  flags: -L -q -i= -d= -l= --query-* --format= --id= --list-gpus
  operands: none
  examples: {harmless: [nvidia-smi --query-gpu=name --format=csv, nvidia-smi -q -d MEMORY], exec: [nvidia-smi -pm 1, nvidia-smi -lgc=300]}

defaults:
  does: outside
  commands: {read read-type domains find: private, write import rename: update, delete: delete}
  examples: {read: [defaults read com.apple.dock], update: [defaults write a b c]}

plutil:
  does: long-flags flags-first update
  when: {-p -lint: {does: read, operands: read}}
  examples: {harmless: [plutil -p Info.plist], update: [plutil -convert json a.plist]}

security:
  does: outside
  commands: {find-generic-password find-internet-password dump-keychain export: secret, delete-*: delete, find-identity list-keychains: {flags: -v -p=}}
  examples: {secrets: [security find-generic-password -s x -w], harmless: [security find-identity -v]}

# macOS's two skip a flag that they do not know, and carry on.
pbpaste xclip xsel wl-paste:
  does: private no-help outside
  examples: {read: [pbpaste], asks: [pbpaste --help]}

pbcopy wl-copy:
  does: update no-help outside
  examples: {update: [ls | pbcopy, ls | pbcopy --version]}

open xdg-open osascript say notify-send:
  does: exec outside
  examples: {exec: [open index.html]}

pass gopass op bw secret-tool keyring vault sops doppler:
  does: secret outside
  examples: {secrets: [pass show mail, "op read op://a/b/c", vault kv get a]}

gpg gpg2:
  does: exec outside
  when: {-k --list-keys --fingerprint: private, -d --decrypt --export-secret-keys --export-secret-subkeys: secret, --verify: verifies}
  examples: {secrets: [gpg --export-secret-keys], read: [gpg -k]}

gpgv cosign minisign signify:
  does: exec verifies
  examples: {exec: [cosign verify-blob a]}
