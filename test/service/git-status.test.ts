// SANDPIPER_GIT_RUNS sets how many repositories are tried, and SANDPIPER_GIT_SEED which.
import path from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { GIT_ENVIRONMENT, here, IDENTIFY } from '../support/git';
import { scaled } from '../support/thorough';

const sandpiper = new Sandpiper(GIT_ENVIRONMENT);
afterAll(() => sandpiper.dispose());

/** Scripts: one that runs before the commit, options for the clone, and one that runs in the clone. */
interface Feature {
  committed?: string;
  clone?: string;
  then?: string;
  /** It leaves uncommitted changes. */
  dirty?: boolean;
}

const ROT13 = 'tr a-zA-Z n-za-mN-ZA-M';
const SUBMODULES = 'git -c protocol.file.allow=always submodule -q';

const FEATURES: Record<string, Feature> = {
  secrets: { committed: 'mkdir certs; echo pem > certs/ca.pem; echo MODE=test > .env.test' },
  links: {
    committed: 'echo hi > AGENTS.md; ln -s AGENTS.md CLAUDE.md; ln -s /etc/hosts out; ln -s plain near',
  },
  unsynced: { committed: 'mkdir data; echo 1 > data/set; echo data > .sandpiperignore; echo 1 > old~' },
  ignoredButTracked: {
    committed: 'mkdir dist; echo 1 > dist/kept; echo dist >> .gitignore',
    then: 'echo 1 > dist/new',
  },
  oddNames: {
    committed: String.raw`echo 1 > 'a b[1]*"'; echo 2 > é.pem; echo 3 > "$(printf 'new\nline.key')"; echo 4 > "$(printf 'latin\351')"; echo 5 > ./-n`,
  },
  autocrlf: { clone: '-c core.autocrlf=true' },
  eol: { committed: 'echo 1 > run.bat; echo "*.bat text eol=crlf" >> .gitattributes' },
  ident: { committed: `echo '$Id$' > id.c; echo "id.c ident" >> .gitattributes` },
  encoding: {
    committed: String.raw`printf 'h\0i\0\n\0' > wide.rc; echo "*.rc -text working-tree-encoding=UTF-16LE" >> .gitattributes`,
  },
  filter: {
    committed:
      'echo Stored > "big one.bin"; echo Other > touched.bin; echo "*.bin filter=coded -text" >> .gitattributes',
    clone: `-c filter.coded.clean='${ROT13}' -c filter.coded.smudge='${ROT13}' -c filter.coded.required=true`,
    then: 'touch -t 200101010000 touched.bin',
  },
  privateAttributes: {
    committed: 'echo 1 > own.crlf',
    then: 'mkdir -p .git/info; echo "*.crlf eol=crlf" > .git/info/attributes; rm own.crlf; git checkout -q own.crlf',
  },
  unnormalized: {
    committed: String.raw`printf '1\r\n' > 'dos [1].txt'`,
    then: `touch -t 200101010000 dos*; git update-index -q --refresh || :; echo "*.txt text" > ../attributes
      git config core.attributesFile "$PWD/../attributes"`,
  },
  modes: {
    committed: 'echo 1 > tool; chmod +x tool; echo 1 > doc',
    then: 'git config core.fileMode false; chmod +x doc',
  },
  noLinks: { committed: 'ln -s plain pointer', clone: '-c core.symlinks=false' },
  submodule: {
    committed: `git init -q ../library; (cd ../library; ${IDENTIFY}; echo 1 > code; echo 1 > test.key; git add .; git commit -qm one)
      ${SUBMODULES} add "$PWD/../library" used; ${SUBMODULES} add "$PWD/../library" unused`,
    then: `${SUBMODULES} update --init used`,
  },
  sparse: {
    committed: 'mkdir far; echo 1 > far/away',
    then: `git sparse-checkout set --no-cone '/*' '!/far'`,
  },
  skipWorktree: {
    committed: 'echo 1 > local.conf',
    then: 'git update-index --skip-worktree local.conf; echo mine > local.conf',
  },
  assumeUnchanged: {
    committed: 'echo 1 > tuned',
    then: 'git update-index --assume-unchanged tuned; echo mine > tuned',
  },
  excludes: { then: 'mkdir -p .git/info; echo "*.mine" >> .git/info/exclude; echo 1 > notes.mine' },
  userExcludes: {
    then: 'echo "*.user" > ../excludes; git config core.excludesFile "$PWD/../excludes"; echo 1 > a.user',
  },
  shallow: { clone: '--depth 2' },
  blobless: { clone: '--filter=blob:none' },
  treeless: { clone: '--filter=tree:0' },
  splitIndex: { then: 'git config core.splitIndex true; git update-index --index-version 4 --split-index' },
  detached: { then: 'git checkout -q --detach' },
  ownBranch: { then: 'git checkout -qb sandpiper' },
  edits: {
    committed: 'echo 1 > edited; echo 1 > deleted',
    then: 'echo 2 >> edited; rm deleted; echo 1 > untracked',
    dirty: true,
  },
  staged: {
    committed: 'echo 1 > staged; seq 20 > moved; echo 1 > dropped',
    then: `echo 2 >> staged; echo added > added; echo gone > gone; git add staged added gone; echo 3 >> staged; rm gone
      git mv moved renamed; git rm -q --cached dropped; echo soon > soon; git add -N soon`,
    dirty: true,
  },
};

interface Plan {
  features: string[];
  format: string;
  isWorktree: boolean;
}

function build({ features, format, isWorktree }: Plan) {
  const scripts = (key: keyof Feature) => features.map((name) => FEATURES[name][key] ?? '');
  const top = temporaryFolder();
  here(
    top,
    `git init -q -b main origin; cd origin; ${IDENTIFY}; git config uploadpack.allowFilter true
    for version in 1 2; do echo $version > plain; git add .; git commit -qm $version; done; git tag -a -m one v1.0
    echo 3 > plain
    ${scripts('committed').join('\n')}
    git add -Af; git commit -qm 3; cd ..
    git clone -q ${scripts('clone').join(' ')} "file://$PWD/origin" clone; cd clone; ${IDENTIFY}
    ${isWorktree ? 'git worktree add -q ../linked; cd ../linked' : ''}
    ${scripts('then').join('\n').replaceAll('.git/info', '"$(git rev-parse --git-common-dir)"/info')}`,
    { GIT_DEFAULT_HASH: format },
  );
  return path.join(top, isWorktree ? 'linked' : 'clone');
}

const REPORT = `git --no-optional-locks status --porcelain; git rev-parse --abbrev-ref HEAD; git describe; git log --format=%H
  git submodule status | cut -c 1-40; git check-ignore a.mine a.user || :`;

async function check(plan: Plan, provider = 'local') {
  const folder = build(plan);
  const { call } = await sandpiper.connect();
  await call.boot({ name: 'box', provider, sync: { folder, mode: 'two-way', watch: true } });
  try {
    await call.sendHistory('box');
    const report = here(folder, REPORT);
    const isClean = !plan.features.some((name) => FEATURES[name].dirty);
    const commit = `git reset -q --hard; git checkout -q HEAD~0; echo 4 >> plain; git add -A; git commit -qam edit`;
    expect(await sandpiper.sh('box', `set -e; ${REPORT}; ${isClean ? commit : ''}`)).toBe(report);
    if (!isClean) return;

    // A commit holds what its author changed, and nothing else.
    expect(await call.mergeCommits('box', {})).toMatchObject({ outcome: 'merged', commits: 1, unsynced: 0 });
    expect(
      here(folder, 'git diff --name-status HEAD~ HEAD; git log -1 --format=%an; git status --porcelain'),
    ).toBe('M\tplain\nOwner\n');
    expect((await call.losses('box')).losses.filter(({ blocking }) => blocking)).toEqual([]);
  } finally {
    await call.destroy('box', { force: true });
  }
}

const ALL = Object.keys(FEATURES);

test('git status is the same on both sides', { timeout: 3_600_000 }, async () => {
  const plans = fc.record({
    features: fc.subarray(ALL),
    format: fc.constantFrom('sha1', 'sha256'),
    isWorktree: fc.boolean(),
  });
  const examples = [ALL, ALL.filter((name) => !FEATURES[name].dirty)].map((features): [Plan] => [
    { features, format: 'sha1', isWorktree: false },
  ]);
  await fc.assert(
    fc.asyncProperty(plans, (plan) => check(plan)),
    {
      examples,
      numRuns: Number(process.env.SANDPIPER_GIT_RUNS ?? scaled(4, 60)),
      seed: Number(process.env.SANDPIPER_GIT_SEED ?? 1),
      endOnFailure: true,
    },
  );
});

test.for(scaled([], ['v86']))('and in %s', async (provider) => {
  await check({ features: ALL, format: 'sha256', isWorktree: true }, provider);
  await check(
    { features: ALL.filter((name) => !FEATURES[name].dirty), format: 'sha1', isWorktree: false },
    provider,
  );
});
