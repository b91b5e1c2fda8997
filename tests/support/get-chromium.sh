#!/bin/sh
# Unpacks Debian's Chromium, and the libraries that this machine lacks for it, under the given
# folder, as FOLDER/bin/chromium. It needs no root and installs nothing on the system.
set -eu

if ! grep -qsx ID=debian /etc/os-release; then
  echo "The browser tests will be skipped: put chromium on the PATH to run them." >&2
  exit 0
fi

mkdir -p "$1/bin" "$1/chromium"
cd "$1/chromium"
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
chmod 755 "$downloads"  # under root, apt downloads as another user
mkdir -p "$downloads/lists/partial" "$downloads/archives/partial"
own_apt() {
  apt-get -qq -o Dir::State::Lists="$downloads/lists" -o Dir::Cache="$downloads" \
    -o Debug::NoLocking=true "$@"
}
own_apt update
own_apt install --download-only --reinstall --no-install-recommends \
  chromium chromium-common fonts-dejavu-core
for package in "$downloads"/archives/*.deb; do
  dpkg-deb --extract "$package" .
done

cat >fonts.conf <<'END'
<fontconfig>
  <dir prefix="relative">usr/share/fonts</dir>
  <cachedir prefix="xdg">fontconfig</cachedir>
</fontconfig>
END
cat >../bin/chromium <<'END'
#!/bin/sh
root=$(dirname "$0")/../chromium
libraries=lib/$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="$root/usr/$libraries:$root/usr/$libraries/pulseaudio:$root/$libraries"
export FONTCONFIG_FILE="$root/fonts.conf"
exec "$root/usr/lib/chromium/chromium" "$@"
END
chmod +x ../bin/chromium
