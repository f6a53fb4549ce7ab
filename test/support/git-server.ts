// Serves the repositories in a folder over git's smart HTTP protocol, on loopback.
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listening } from './network/rig';

/** With a password, every request needs it. Returns the server's `HOST:PORT`. */
export async function startGitServer(root: string, password?: string) {
  const server = createServer(async (request, response) => {
    const login = Buffer.from(request.headers.authorization?.slice('Basic '.length) ?? '', 'base64');
    if (password && !login.toString().endsWith(`:${password}`))
      return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const url = new URL(request.url, 'http://server');
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    };
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(backend.stdin.on('error', () => undefined));
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf('\r\n\r\n');
    const lines = answer.toString('latin1', 0, end).split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status), headers).end(answer.subarray(end + 4));
  });
  return `127.0.0.1:${await listening(server)}`;
}
