#!/bin/bash
# Does, from outside, what the install scripts of the guest's packages would have done.
# It runs in the unpacked root folder, so every path that it touches must be relative.
set -euo pipefail
shopt -s nullglob

# Folders and defaults.
mkdir -p etc/opt media mnt opt run/lock srv var/mail var/opt workspace
mkdir -p usr/local/{bin,etc,games,include,lib/python3.11/dist-packages,sbin,share/man,src}
rmdir var/run var/lock
ln -s ../run var/run
ln -s ../run/lock var/lock
ln -s ../proc/self/mounts etc/mtab
ln -s debian etc/dpkg/origins/default
# bash knows its user, and need not start a program to ask.
sed 's/$(id -u)/${EUID:-&}/' usr/share/base-files/profile >etc/profile
sed '/^hosts:/s/files/& myhostname/' usr/share/libc-bin/nsswitch.conf >etc/nsswitch.conf
cat usr/share/debianutils/shells usr/share/debianutils/shells.d/* >etc/shells
printf '127.0.0.1\tlocalhost\n' >etc/hosts
ln -s /usr/share/zoneinfo/Etc/UTC etc/localtime
echo Etc/UTC >etc/timezone
touch etc/environment etc/fstab etc/resolv.conf

# Accounts.
cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
for stack in account auth password session session-noninteractive; do
  echo "${stack%-*} required pam_unix.so" >"etc/pam.d/common-$stack"
done

# apt's own example names Debian's public mirror, where this machine's sources may name a private one.
sed -n 's/^\(deb .* main\).*/\1/p' usr/share/doc/apt/examples/sources.list >etc/apt/sources.list

alternative() { update-alternatives --quiet --root "$PWD" --log /dev/null --install "$@"; }
alternative /usr/bin/awk awk /usr/bin/mawk 5
alternative /usr/bin/c89 c89 /usr/bin/c89-gcc 20
alternative /usr/bin/c99 c99 /usr/bin/c99-gcc 20
alternative /usr/bin/cc cc /usr/bin/gcc 20
alternative /lib/cpp cpp /usr/bin/cpp 10
alternative /usr/bin/editor editor /bin/nano 40
alternative /usr/bin/pager pager /usr/bin/less 77
alternative /usr/bin/which which /usr/bin/which.debianutils 0

# Familiar commands whose packages are not installed. Installing the package replaces the link.
for applet in bc bunzip2 bzcat bzip2 cpio hexdump ifconfig ip killall nc netstat patch ping time \
  unxz unzip vi wget xxd xz xzcat; do
  ln -s busybox "usr/bin/$applet"
done

(cd usr/share/ca-certificates && printf '%s\n' mozilla/*.crt) >etc/ca-certificates.conf
awk 1 usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt

PATH=$PATH:/usr/sbin:/sbin ldconfig -X -r "$PWD"

# What a new virtual environment borrows.
seed=usr/lib/sandpiper/venv-seed
for wheel in usr/share/python-wheels/*.whl; do /usr/bin/python3.11 -I -m zipfile -e "$wheel" $seed; done
main=/usr/lib/python3.11/ensurepip/__main__.py
dpkg-divert --quiet --root "$PWD" --local --rename $main
mv usr/lib/sandpiper/ensurepip-main.py .$main

# Compiling a library at its first use would take the emulator many seconds.
find usr/lib/python3 usr/lib/python3.11 usr/share/python3 $seed -name '*.py' -type f -print0 |
  xargs -0 -n 200 -P "$(nproc)" /usr/bin/python3.11 -I -m compileall -q -s "$PWD" -p / --invalidation-mode timestamp
# This one is reached through an absolute link, which from here would lead into the builder's system.
/usr/bin/python3.11 -I -c 'import py_compile, sys; py_compile.compile(*sys.argv[1:])' \
  etc/python3.11/sitecustomize.py usr/lib/python3.11/__pycache__/sitecustomize.cpython-311.pyc \
  /usr/lib/python3.11/sitecustomize.py

# The same paths as in etc/dpkg/dpkg.cfg.d/sandpiper.
find usr/share/doc -type f ! -name copyright -delete
find usr/share/doc -mindepth 2 \( -xtype l -o -type d -empty \) -delete
find usr/share/man ! -type d -delete
rm usr/bin/*lto-dump*
rm -rf usr/share/info/* usr/share/locale/*
