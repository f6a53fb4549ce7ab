// An npm registry on loopback that has only these tarballs.
import { execFileSync } from 'node:child_process';
import { createReadStream } from 'node:fs';
import { createServer } from 'node:http';
import { listening } from '../network/rig';

export async function startNpmRegistry(...tarballs: string[]) {
  const manifests = tarballs.map((file) =>
    JSON.parse(execFileSync('tar', ['-xzOf', file, '--occurrence', 'package/package.json']).toString()),
  );
  const downloads: string[] = [];
  const server = createServer((request, response) => {
    const [, index] = /^\/-\/(\d+)\.tgz$/.exec(request.url) ?? [];
    if (index) {
      downloads.push(manifests[index].name);
      return void createReadStream(tarballs[index]).pipe(response);
    }
    const name = decodeURIComponent(request.url.slice(1));
    const versions = manifests
      .map((manifest, at) => ({ ...manifest, dist: { tarball: `${url}-/${at}.tgz` } }))
      .filter((manifest) => manifest.name === name);
    if (versions.length === 0) return void response.writeHead(404).end('{}');
    const byVersion = Object.fromEntries(versions.map((one) => [one.version, one]));
    response.end(JSON.stringify({ name, 'dist-tags': { latest: versions[0].version }, versions: byVersion }));
  });
  const url = `http://127.0.0.1:${await listening(server)}/`;
  return { url, downloads };
}
