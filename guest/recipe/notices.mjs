import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { RELEASE } from './debian.mjs';

const INTRODUCTION = `Notices for Sandpiper's guest image

The image is made from the packages of Debian 12 (${RELEASE}) that are listed below, each under its own
licence, many under the GNU GPL or LGPL. Their source is unchanged. The kernel is compiled with the
configuration at the end of this file, and the agent is linked with musl and libgcc, as are the files
agent-* beside this one, each with those packages for its own processor. The agent and the
scripts that make the image are in the guest/ folder of Sandpiper's source, under the MIT licence.

Node's library has its own symbols bound ahead of time, and Python's ensurepip has another __main__.py.
npm is its makers' own release. Its source, with the packages that it bundles and their licences, is in
the image, in /usr/local/lib/node_modules/npm.

To get the exact source of a package, take the SOURCE=VERSION from its line and run this on a Debian
system that has deb-src entries for ${RELEASE}:

    apt-get source SOURCE=VERSION

Debian's snapshot archive keeps the versions that have left the mirrors. This command, from the
devscripts package, fetches from it:

    debsnap SOURCE VERSION
`;

/**
 * The text that must travel with the image.
 *
 * @param {{ name: string, version: string, source?: string, sourceVersion?: string, copyright: string }[]} packages
 *   `copyright` is the path of the package's copyright file. Only Debian's packages have a `source`.
 * @param {string} licenses The folder of the full licence texts that copyright files refer to.
 * @param {string} kernelConfig The path of the kernel's configuration.
 */
export async function composeNotices(packages, licenses, kernelConfig) {
  const list = packages.map(
    ({ name, version, source, sourceVersion }) =>
      `${name} ${version}${source ? `, from ${source}=${sourceVersion}` : ''}\n`,
  );

  // Packages from one source mostly share one text.
  const owners = new Map();
  const add = async (title, path) => {
    const text = await readFile(path, 'utf8');
    owners.set(text, [...(owners.get(text) ?? []), title]);
  };
  for (const { name, copyright } of packages) await add(name, copyright);
  for (const name of (await readdir(licenses)).sort()) {
    await add(`/usr/share/common-licenses/${name}`, join(licenses, name));
  }
  await add('Kernel configuration', kernelConfig);

  const section = (title, text) => `\n${'='.repeat(78)}\n${title}\n${'='.repeat(78)}\n\n${text}`;
  const texts = [...owners].map(([text, titles]) => section(titles.join(', '), text));
  return [INTRODUCTION, section('Packages', list.join('')), ...texts].join('');
}
