import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from './run.mjs';

export const RELEASE = 'bookworm';
const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

/**
 * An apt of its own in `folder`, for Debian's packages of one architecture. It needs no root, changes nothing on this
 * system, and uses the mirrors (and proxy) that this system's apt uses.
 */
export async function openArchive(folder, architecture = 'i386') {
  const at = (name) => join(folder, name);
  for (const name of ['lists/partial', 'archives/partial', 'empty'])
    await mkdir(at(name), { recursive: true });
  const sources = await debianSources();
  await writeFile(
    at('sources.list'),
    sources.map((source) => `deb [signed-by=${KEYRING}] ${source} main\n`),
  );
  await writeFile(at('status'), '');
  await writeFile(at('hooks.conf'), '#clear APT::Update;\n#clear DPkg;\n');
  const options = Object.entries({
    'APT::Architecture': architecture,
    'APT::Architectures': architecture,
    'APT::Install-Recommends': 'false',
    'Acquire::Languages': 'none',
    'Acquire::Retries': '3',
    'Dir::Cache': folder,
    'Dir::Cache::archives': at('archives'),
    'Dir::Etc::sourcelist': at('sources.list'),
    'Dir::Etc::sourceparts': at('empty'),
    'Dir::Etc::preferencesparts': at('empty'),
    'Dir::State': folder,
    'Dir::State::lists': at('lists'),
    'Dir::State::status': at('status'),
  }).flatMap(([name, value]) => ['-o', `${name}=${value}`]);
  const aptGet = (...args) =>
    run(['apt-get', '-c', at('hooks.conf'), ...options, '-qq', ...args], { cwd: at('archives') });
  const downloaded = async () =>
    (await readdir(at('archives')))
      .filter((name) => name.endsWith('.deb'))
      .sort()
      .map((name) => join(at('archives'), name));

  await aptGet('update', '--error-on=any');
  return {
    /** Downloads just these packages, and returns the paths of all that were downloaded. */
    download: (names) => aptGet('download', ...names).then(downloaded),
    /** The same, with everything that they depend on. */
    downloadWithDependencies: (names) => aptGet('install', '--download-only', ...names).then(downloaded),
    /** Downloads just what these packages name as their own dependencies. */
    async downloadDependencies(names) {
      const listing = await run(['apt-cache', ...options, 'depends', '--important', ...names]);
      return aptGet('download', ...listing.match(/(?<=^ +Depends: )\S+/gm)).then(downloaded);
    },
  };
}

/** A package's name and version, and those of the source package that it was built from. */
export async function describePackage(deb) {
  const format = '${Package} ${Version} ${source:Package} ${source:Version}';
  const [name, version, source, sourceVersion] = (
    await run(['dpkg-deb', '--show', `--showformat=${format}`, deb])
  ).split(' ');
  return { name, version, source, sourceVersion };
}

export async function unpack(deb, folder) {
  await run(['dpkg-deb', '--extract', deb, folder]);
}

/** Each is a mirror's address and a suite, as in a line of sources.list. */
async function debianSources() {
  const list = async (...filter) => {
    const format = ['--format', '$(REPO_URI) $(RELEASE) $(COMPONENT)'];
    const targets = await run(['apt-get', 'indextargets', ...format, ...filter]);
    return [...new Set(targets.match(new RegExp(`^\\S+ ${RELEASE}(-updates|-security)?(?= main$)`, 'gm')))];
  };
  // Who publishes a source is known only once this system's apt has fetched its lists.
  const known = await list('Origin: Debian');
  const sources = known.length > 0 ? known : await list('--no-release-info');
  if (sources.length === 0) {
    throw new Error(
      `This system's apt sources name no Debian mirror for ${RELEASE}. Add one, then try again.`,
    );
  }
  return sources;
}
