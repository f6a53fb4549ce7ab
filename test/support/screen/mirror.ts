import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { openArchive } from '../../../guest/recipe/debian.mjs';

/** An HTTP server, not yet listening, with these of Debian's packages for the guest image's system and all that they need. */
export async function debianMirror(folder: string, packages: string[]) {
  const debs: string[] = await (await openArchive(folder)).downloadWithDependencies(packages);
  const index = debs.map((deb, number) => {
    const bytes = readFileSync(deb);
    const hash = createHash('sha256').update(bytes).digest('hex');
    const control = execFileSync('dpkg-deb', ['--field', deb], { encoding: 'utf8' });
    return `${control}Filename: ${number}.deb\nSize: ${bytes.length}\nSHA256: ${hash}\n`;
  });
  return createServer(({ url }, response) => {
    const deb = debs[/(\d+)\.deb$/.exec(url)?.[1]];
    if (deb) response.end(readFileSync(deb));
    else if (url.endsWith('/Packages')) response.end(index.join('\n'));
    else response.writeHead(404).end();
  });
}
