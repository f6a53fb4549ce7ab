// What sets up the sandbox's repository. Our own files there are in .git/sandpiper.

const OWN = 'git=$(git rev-parse --absolute-git-dir); own=$git/sandpiper; mkdir -p "$own" "$git/info"';

/** The input is lines of a word and a text. `part WORD` prints the texts of one word. */
const PARTS = `${OWN}
cat > "$own/setup"
part() { LC_ALL=C sed -n "s/^$1 //p" "$own/setup"; }`;

/** Takes a pack. What a partial clone lacks is promised by a remote whose address explains git's error. */
export const RECEIVE = `
format=$1 branch=$2 partial=$3; shift 3
if [ ! -e .git ]; then
  [ "$format" = sha1 ] || export GIT_DEFAULT_HASH="$format"
  git -c init.defaultBranch="$branch" init -q
fi
${OWN}
if [ -n "$partial" ]; then
  git config core.repositoryFormatVersion 1
  git config extensions.partialClone partial-clone
  git config remote.partial-clone.url '/this object was never downloaded to the computer that the history came from'
  git config remote.partial-clone.skipFetchAll true
fi
pack=$(git index-pack --stdin | cut -f 2)
[ -z "$partial" ] || : > "$git/objects/pack/pack-$pack.promisor"
[ -e "$git/objects/pack/pack-$pack.idx" ]

# The history still ends where it did, unless the clone has been deepened since.
for end in $(cat "$git/shallow" 2>/dev/null); do
  parent=$(git cat-file commit "$end" 2>/dev/null | sed -n '/^$/q; s/^parent //p' | head -n 1)
  git cat-file -e "$parent" 2>/dev/null || set -- "$@" "$end"
done
if [ $# = 0 ]; then rm -f "$git/shallow"; else printf '%s\\n' "$@" | sort -u > "$git/shallow"; fi`;

export const CONFIGURE = `${PARTS}
part excludes > "$own/excludes"
part userAttributes > "$own/attributes"
{ part attributes; cat "$own/filtered-paths" 2>/dev/null || :; } > "$git/info/attributes"
part ref | git update-ref --stdin
git config core.excludesFile "$own/excludes"
git config core.attributesFile "$own/attributes"
name=$1 email=$2; shift 2
if [ -n "$email" ] || ! git config user.email >/dev/null; then
  git config user.name "\${name:-Sandbox}"
  git config user.email "\${email:-sandbox@sandpiper.invalid}"
fi
while [ $# != 0 ]; do git config "$1" "$2"; shift 2; done`;

/**
 * Takes the commit and the index from here, unless the sandbox has commits or staged changes that this would drop, or
 * is in the middle of something. Then it prints "stayed". The input is four lists, of the given sizes.
 */
export const CHECK_OUT = `${OWN}
branch=$1 commit=$2
cat > "$own/setup"
head=$(git rev-parse -q --verify HEAD || :) on=$(git symbolic-ref -q HEAD || :)
staged() { git ls-files --stage | git hash-object --stdin; }
is_given() { git show-ref -q --verify "refs/sandpiper/given/$1"; }
is_replaceable() { is_given "$1" || git merge-base --is-ancestor "$1" "$commit" 2>/dev/null; }
can_follow() {
  for sign in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply; do
    [ ! -e "$git/$sign" ] || return
  done
  [ -n "$commit" ] && is_replaceable "$head" || return
  [ -n "$on" ] || [ "$(cat "$own/branch" 2>/dev/null)" = "" ] || [ "$head" = "$commit" ] || return
  [ "$(staged)" = "$(cat "$own/staged" 2>/dev/null)" ] || git diff-index --cached --quiet HEAD
}
if [ -n "$head" ] && ! can_follow; then echo stayed; exit; fi

# A branch that the sandbox chose stays checked out.
if [ -z "$head" ] || [ "$on" = "$(cat "$own/branch" 2>/dev/null)" ]; then
  other=$([ -z "$branch" ] || git rev-parse -q --verify "refs/heads/$branch" || :)
  if [ -z "$other" ] || is_replaceable "$other"; then
    on=\${branch:+refs/heads/$branch}
    echo "$on" > "$own/branch"
  fi
fi

start=1
next() { [ "$1" = 0 ] || tail -c +$start "$own/setup" | head -c "$1" | (shift; "$@"); start=$((start + $1)); }
export GIT_INDEX_FILE="$own/index"
git read-tree --empty
next "$3" git update-index -z --index-info
next "$4" git --literal-pathspecs add --intent-to-add --force --pathspec-from-file=- --pathspec-file-nul
next "$5" git -c core.sparseCheckout=false update-index --skip-worktree -z --stdin
next "$6" git -c core.sparseCheckout=false update-index --assume-unchanged -z --stdin
unset GIT_INDEX_FILE

# Once it has made a commit, later ones may hold its work.
if [ -n "$commit" ] && { [ -z "$head" ] || is_given "$head"; }; then
  git update-ref "refs/sandpiper/given/$commit" "$commit"
fi
if [ -z "$on" ]; then git update-ref --no-deref HEAD "$commit"
elif [ -z "$commit" ]; then git symbolic-ref HEAD "$on"
elif [ "$on" = "$(git symbolic-ref -q HEAD)" ]; then git update-ref HEAD "$commit" "$head"
else git update-ref "$on" "$commit"; git symbolic-ref HEAD "$on"
fi
mv "$own/index" "$git/index"
staged > "$own/staged"`;

/** So that a build's `git submodule update` finds nothing to do. */
export const REGISTER_SUBMODULES = 'git --literal-pathspecs submodule -q init -- "$@" || :';

/** Prints the files that git takes for changed. Modes are ignored, as they are here, only if one does differ. */
export const LIST_CHANGED = `
if [ -n "$1" ] && git diff-files --raw | grep -Eq '^:(100644 100755|100755 100644)'; then
  git config core.fileMode false
fi
git update-index -q --unmerged --refresh >/dev/null || :
git diff-files -z --ignore-submodules --raw --diff-filter=M`;

/**
 * Stands in for the filters here, of which nothing is sent. It turns the files that it knows into what git has
 * stored for them and back, and passes any other as it is.
 */
export const ADD_FILTER = `${PARTS}
cat > "$own/filter" <<'END'
id=$(git hash-object -w --no-filters --stdin) || exit
other=$(sed -n "s/^$1 $id //p" "\${0%/*}/filtered" | tail -n 1)
[ -n "$other" ] && git cat-file -e "$other" 2>/dev/null || other=$id
exec git cat-file blob "$other"
END
part pair >> "$own/filtered"
part path | git hash-object -w --no-filters --stdin-paths >/dev/null
part attributes | tee -a "$own/filtered-paths" >> "$git/info/attributes"
for name; do
  for way in clean smudge; do
    git config "filter.$name.$way" "sh \\"\\$(git rev-parse --git-common-dir)/sandpiper/filter\\" $way"
  done
  git config "filter.$name.required" false
done
git update-index -q --unmerged --refresh >/dev/null || :`;
