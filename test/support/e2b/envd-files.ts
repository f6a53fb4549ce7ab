// envd's file transfers and its watch. A write truncates in place, follows links and creates parents.
import type { IncomingMessage, ServerResponse } from 'node:http';
import path from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { HOME, type Namespace } from '../namespace/namespace';
import { hangsUp, Refusal, sendJson, type Stream } from './wire';

const STATUSES = { ENOENT: 404, EISDIR: 400, ENOSPC: 507 };

const resolve = (name: string) => path.posix.resolve(HOME, name);

function refuse(error): never {
  throw new Refusal(STATUSES[error.code] ?? 500, error.message);
}

async function uploadedFiles(request: IncomingMessage, name: string | null) {
  const type = request.headers['content-type'] ?? '';
  if (type === 'application/octet-stream' && name) {
    const body = request.headers['content-encoding'] === 'gzip' ? createGunzip() : new PassThrough();
    // Piped, so that a refusal can take the request back and read it to its end.
    request.once('error', (error) => body.destroy(error)).pipe(body);
    return [{ name, body }];
  }
  const form = await new Response(await buffer(request), { headers: { 'content-type': type } }).formData();
  return (form.getAll('file') as File[]).map((file) => ({
    // envd does not undo the escapes of a multipart file name, as this parser did.
    name: name ?? file.name.replace(/["\r\n]/g, encodeURIComponent),
    body: Readable.from(file.stream()),
  }));
}

export async function upload(namespace: Namespace, response: ServerResponse, name: string | null) {
  const written = [];
  for (const file of await uploadedFiles(response.req, name)) {
    const target = resolve(file.name);
    await namespace.tell({ op: 'upload', path: target }, file.body).catch(async (error) => {
      if (await hangsUp(response.req)) throw new Refusal(502, 'The sandbox is running but port is not open');
      refuse(error);
    });
    written.push({ name: path.posix.basename(target), path: target, type: 'file' });
  }
  sendJson(response, 200, written);
}

export async function download(namespace: Namespace, response: ServerResponse, name: string) {
  const answers = namespace.ask({ op: 'download', path: resolve(name) });
  const { value } = await answers.next().catch(refuse);
  response.writeHead(200, { 'content-type': 'application/octet-stream', 'content-length': value.size });
  await pipeline(async function* () {
    for await (const { data } of answers) yield Buffer.from(data, 'base64');
  }, response);
}

export async function watchDir(namespace: Namespace, { path: name, recursive = false }, stream: Stream) {
  const request = { op: 'watch', path: resolve(name), recursive };
  let started = false;
  try {
    for await (const { name, kind } of namespace.ask(request, { signal: stream.closed })) {
      if (!started) stream.keepAliveWith({ keepalive: {} });
      await stream.send(
        started ? { filesystem: { name, type: `EVENT_TYPE_${kind.toUpperCase()}` } } : { start: {} },
      );
      started = true;
    }
  } catch (error) {
    const code = !started && error.code === 'ENOENT' ? 'not_found' : 'internal';
    throw new Refusal(code, `watcher error: ${error.message}`);
  }
}
