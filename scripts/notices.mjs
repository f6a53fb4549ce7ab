import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { root } from './programs.mjs';

const INTRODUCTION = `Sandpiper's bundles contain the packages below.

The guest image is made of Debian's packages. Their licences, their exact versions and the way to their source
are in guest/NOTICES.txt. The same for bubblewrap and its libraries, on Linux, is in bubblewrap/*/NOTICES.txt.`;

/** The licences of the packages that these files, as esbuild names its inputs, belong to. */
export function noticesFor(inputs) {
  const folders = new Set(
    inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []),
  );
  const notices = [...folders].map((folder) => noticeOf(path.resolve(root, folder)));
  return [INTRODUCTION, ...new Set(notices.sort())].join(`\n\n${'='.repeat(80)}\n`);
}

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
  if (/GPL/.test(license ?? '') && !/ OR /.test(license))
    throw new Error(`${name} is under the ${license}, and cannot be bundled.`);
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[sc]e|notice|copying)/i.test(file))
    .map((file) => readFileSync(path.join(folder, file), 'utf8').trim());
  return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}
