// An image registry on loopback, with as much of the OCI distribution protocol as a pull needs.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { writeFiles } from './folders';

const MANIFEST = 'application/vnd.docker.distribution.manifest.v2+json';

/** Each image has one layer: the BusyBox of this Podman, which is told to use plain HTTP here. */
export async function startRegistry(podman) {
  const files = new Map();
  const add = (mediaType, bytes) => {
    const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
    files.set(digest, bytes);
    return { mediaType, digest, size: bytes.length };
  };
  const json = (value) => Buffer.from(JSON.stringify(value));
  const layer = add('application/vnd.docker.image.rootfs.diff.tar.gzip', readFileSync(podman.archive));
  const stalled = add(layer.mediaType, Buffer.alloc(2 ** 20));
  const downloads = new Set();

  const server = createServer((request, response) => {
    const [, name, kind, reference] = /^\/v2\/(.+)\/(manifests|blobs)\/(.+)$/.exec(request.url) ?? [];
    const bytes = files.get(kind === 'manifests' ? name : reference);
    if (!bytes) return void response.writeHead(request.url === '/v2/' ? 200 : 404).end();
    response.writeHead(200, { 'content-type': MANIFEST, 'content-length': bytes.length });
    if (reference !== stalled.digest) return void response.end(bytes);
    downloads.add(response.on('close', () => downloads.delete(response)));
    response.write(bytes.subarray(0, 1000));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  writeFiles(podman.folder, { 'registries.conf': `[[registry]]\nlocation = "${host}"\ninsecure = true\n` });
  podman.environment.CONTAINERS_REGISTRIES_CONF = path.join(podman.folder, 'registries.conf');

  return {
    /** The downloads of a layer that `stalls`, which never end. */
    downloads,
    /** Returns the image's full name. */
    publish(name: string, config = {}, { stalls = false } = {}) {
      const content = stalls ? stalled : layer;
      const image = {
        architecture: process.arch === 'x64' ? 'amd64' : process.arch,
        os: 'linux',
        config: { Env: ['PATH=/bin'], ...config },
        rootfs: { type: 'layers', diff_ids: [content.digest] },
        history: [{ created: '2020-01-01T00:00:00Z' }],
      };
      const described = add('application/vnd.docker.container.image.v1+json', json(image));
      files.set(name, json({ schemaVersion: 2, mediaType: MANIFEST, config: described, layers: [content] }));
      return `${host}/${name}:1`;
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
