// Says how to use what could not be saved under its own name or as what it is.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { quote } from 'shlex';
import type { ExportResult } from '../../../client/model';
import { printable } from '../../../sandbox/text';

/** A name in this folder that nothing has. */
export function freeName(folder: string, start: string, end = ''): string {
  let name = start + end;
  for (let number = 2; existsSync(path.join(folder, name)); number++) name = `${start}-${number}${end}`;
  return name;
}

/** Writes nothing if there is nothing to explain. */
export async function writeReadme(
  folder: string,
  { repositories, linksAsText }: { repositories: string[]; linksAsText: string[] },
): Promise<ExportResult['readme']> {
  const sections = [];
  const summaries = [];
  if (repositories.length > 0) {
    summaries.push('Each .git was saved as sandbox.git: use "git clone" on it.');
    const spelled = repositories.map((one) => printable(quote(path.join(folder, one))));
    sections.push([
      'Git repositories',
      '',
      "Each .git was saved as sandbox.git, so that git does not obey the sandbox's hooks and configuration.",
      'Do not rename it back, and run no git inside it. To get a repository with its commits:',
      '',
      ...spelled.map((one) => `  git clone ${one} NEW-FOLDER`),
      '',
      'Or, in a repository of your own, to get its branches as sandbox/NAME:',
      '',
      ...spelled.map((one) => `  git fetch ${one} "refs/heads/*:refs/heads/sandbox/*"`),
      '',
      'Files that were never committed are beside sandbox.git, or in your synced folder if they were synced.',
    ]);
  }
  if (linksAsText.length > 0) {
    summaries.push('Links that lead elsewhere, or that cannot be made here, were saved as text.');
    sections.push([
      'Links',
      '',
      "These would lead to files of this computer, or cannot be made here. Each was saved as a text file that holds the link's target:",
      '',
      ...linksAsText.map((one) => `  ${printable(one)}`),
    ]);
  }
  if (sections.length === 0) return undefined;
  const file = path.join(folder, freeName(folder, 'SANDPIPER-README', '.txt'));
  await writeFile(file, `${sections.map((lines) => lines.join('\n')).join('\n\n')}\n`, { flag: 'wx' });
  return { file, summary: summaries.join(' ') };
}
