# Sets $cache, the folder for the programs that these scripts install. Under root Postgres runs as another user, who
# cannot look into root's home. test/support/launch/binaries.ts has the same rule.
if ((EUID == 0)); then
  cache=/var/cache/rowgate
else
  cache="${XDG_CACHE_HOME:-$HOME/.cache}/rowgate"
fi
