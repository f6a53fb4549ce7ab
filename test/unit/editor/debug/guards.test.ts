import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { AdapterGuard, SANDBOX_FILE } from '../../../../extension/editor/debug/adapter/guard';
import { InspectorGuard } from '../../../../extension/editor/debug/node/guard';
import { PathMap } from '../../../../extension/editor/debug/path-map';
import { temporaryFolder } from '../../../support/folders';

let paths: PathMap;
let secret: string;

beforeEach(() => {
  const top = temporaryFolder({ 'project/a.js': '', 'project/node_modules/b.js': '', 'outside/secret': '' });
  paths = new PathMap(path.join(top, 'project'), '/workspace');
  secret = path.join(top, 'outside/secret');
  symlinkSync(path.join(top, 'outside'), path.join(top, 'project/link'), 'junction');
});

describe("an adapter's guard", () => {
  const guard = () => new AdapterGuard(paths, 'box');
  const framed = (source) =>
    guard().response({ success: true, body: { stackFrames: [{ source }] } }).body.stackFrames[0].source;

  it('maps a file of the folder both ways', () => {
    const local = path.join(paths.folder, 'a.js');
    expect(framed({ path: '/workspace/a.js' })).toEqual({ path: local });
    expect(framed({ path: 'a.js', sourceReference: 0 })).toEqual({ path: local });
    expect(guard().request({ source: { path: local }, lines: [1] })).toEqual({
      source: { path: '/workspace/a.js' },
      lines: [1],
    });
  });

  it('opens any other file from the sandbox, where it can have breakpoints', () => {
    const inWorkspace = ['../outside/secret', 'link/secret', 'only-there.js', 'node_modules/b.js', ''];
    for (const file of [secret, `file://${secret}`, ...inWorkspace.map((name) => `/workspace/${name}`)])
      expect(framed({ path: file, sourceReference: -1 }).sourceReference, file).toBe(SANDBOX_FILE);
    expect(guard().request({ source: framed({ path: '/lib/c.py' }) })).toEqual({
      source: { path: '/lib/c.py' },
    });
  });

  it('lets no path through in another form or place', () => {
    const source = { path: { scheme: 'file', path: secret }, name: secret, sourceReference: '1' };
    const hidden = JSON.parse(`{ "__proto__": ${JSON.stringify({ source: { path: secret } })} }`);
    const body = { ...hidden, source, sources: [source], instructions: [{ location: source }] };
    expect(JSON.stringify(guard().response({ success: true, body }))).not.toContain('secret');
  });

  it('drops the events that other extensions act on, and shows no notification', () => {
    for (const event of ['debugpyAttach', 'process']) expect(guard().event(event, {})).toBeUndefined();
    expect(guard().event('output', { category: 'telemetry' })).toBeUndefined();
    expect(guard().event('output', { category: 'important' })).toEqual({ category: 'console' });
  });

  it('leaves no link to a command', () => {
    const error = {
      format: '[Fix]{rest}',
      variables: { rest: '(command:x)' },
      url: 'command:x',
      showUser: true,
    };
    const passed = [
      guard().response({ success: false, body: { error } }),
      guard().response({ success: false, message: '[Fix](command:x)' }),
      guard().event('progressStart', { title: '[Fix](command:x)', message: '[Fix](command:x)' }),
    ];
    for (const text of passed.map((one) => JSON.stringify(one))) {
      expect(text).toContain('[Fix]');
      expect(text).not.toMatch(/\]\(|"command:|\{rest/);
    }
  });

  it('keeps Stop and Restart for the session', () => {
    const body = { supportsRestartRequest: true, supportsTerminateRequest: true, supportsLogPoints: true };
    expect(guard().response({ success: true, body }).body).toEqual({ supportsLogPoints: true });
  });
});

describe("an inspector's guard", () => {
  const inSandbox = {
    '/workspace/dist/a.js.map': `\uFEFF${JSON.stringify({ mappings: 'AAAA', sources: ['../a.js', 'made.ts'] })}\r\n`,
    '/workspace/dist/made.ts': 'made there',
  };
  const newGuard = () => new InspectorGuard(paths, async (file) => inSandbox[file]);
  const pass = async (message, guard = newGuard()) =>
    JSON.parse((await guard.filter(JSON.stringify(message))) ?? 'null');
  const place = { startLine: 0, startColumn: 0, endLine: 0, endColumn: 0, executionContextId: 1 };
  const parsed = (params) => ({
    method: 'Debugger.scriptParsed',
    params: { scriptId: '1', hash: '', url: 'file:///workspace/dist/a.js', ...place, ...params },
  });
  const inline = (map) => `data:application/json;base64,${btoa(JSON.stringify(map))}`;
  async function mapOf(sourceMapURL: string) {
    const url = (await pass(parsed({ sourceMapURL }))).params.sourceMapURL;
    return url && JSON.parse(atob(url.replace('data:application/json;base64,', '')));
  }

  it.each([
    ...['', '[eval]', 'eval-1a.cdp', 'node:internal/fs/utils', '/workspace/a.js'],
    ...['file:///workspace/a.js?t=1', 'file:///workspace/caf%C3%A9%20b.js', 'file:///usr/lib/npm.js'],
  ])('keeps the URL %j', async (url) => expect((await pass(parsed({ url }))).params.url).toBe(url));

  it.each([
    ...['node:../../secret', '../secret', '..', 'webpack:////secret', 'http://host.invalid/../secret'],
    ...['/workspace/link/secret', 'file:///workspace/%2e%2e/secret', 'file:///workspace/%252e%252e/secret'],
    ...[
      '/workspace/a\\..\\..\\secret',
      '\\\\host.invalid\\share',
      'file:////host.invalid/share',
      'C:\\secret',
    ],
    ...['file:///workspace/link/secret?/../../a.js', 'file:///workspace/a\0.js'],
  ])('moves the URL %j out of the workspace', async (url) => {
    expect((await pass(parsed({ url }))).params.url).toMatch(/^file:\/\/\/\(sandbox\)\/(\w[\w.]*\/?)*$/);
  });

  it('reads a map in the sandbox, with the sources that the folder lacks', async () => {
    expect(await mapOf('a.js.map')).toMatchObject({
      sources: ['file:///workspace/a.js', 'file:///workspace/dist/made.ts'],
      sourcesContent: ['', 'made there'],
    });
  });

  it("finds a bundler's sources, also in sections", async () => {
    const map = { mappings: '', sources: ['webpack://@scope/app/./a.js'] };
    const { sections } = await mapOf(inline({ sections: [{ offset: { line: 0, column: 0 }, map }] }));
    expect(sections[0].map.sources).toEqual(['file:///workspace/a.js']);
  });

  it('leaves the debugger nothing to fetch', async () => {
    const url = 'http://host.invalid/map';
    const sections = [{ offset: { line: 0, column: 0 }, url }];
    for (const address of [url, `file://${secret}`, inline({ sections }), 'data:,{'])
      expect(await mapOf(address)).toBeUndefined();

    const sourcesContent = [`//# sourceMappingURL=${url}`];
    const map = await mapOf(
      inline({ sections, mappings: '', sourceRoot: '/workspace/link', sources: ['secret'], sourcesContent }),
    );
    expect(map).toEqual({
      ...{ version: 3, mappings: '', names: [], sources: ['file:///(sandbox)/file/workspace/link/secret'] },
      sourcesContent: [`//# sourceMappingUrl=${url}`],
    });
    expect(await pass(parsed({ debugSymbols: [{ externalURL: url }] }))).toEqual(
      parsed({ hasSourceURL: false }),
    );
  });

  it.each(['Runtime.inspectRequested', 'Profiler.consoleProfileFinished', 'Target.targetCreated'])(
    'drops %s',
    async (method) => {
      expect(await pass({ method, params: {} })).toBeNull();
      expect(await pass({ id: 1, result: {}, method, sessionId: 'other' })).toEqual({ id: 1, result: {} });
    },
  );

  it("withholds the process's id, and links in failures", async () => {
    const { result } = await pass({ id: 1, result: { result: { value: { processId: '1 & calc' } } } });
    expect(result).toEqual({ result: { type: 'undefined' } });
    const thrown = await pass({ id: 2, result: { exceptionDetails: { text: '[Fix](command:x)' } } });
    expect(thrown.result.exceptionDetails.text).toBe('[Fix]\u200b(command:x)');
  });

  it('guards a worker thread as its process, and limits their number', async () => {
    const guard = newGuard();
    const attach = (sessionId) =>
      pass(
        {
          method: 'NodeWorker.attachedToWorker',
          params: { sessionId, workerInfo: { title: '${command:x}' } },
        },
        guard,
      );
    expect((await attach('0')).params.workerInfo.title).toBe('__command_x_');
    await expect(attach('${command:x}')).rejects.toThrow();

    const message = JSON.stringify(parsed({ url: 'node:../secret' }));
    const { params } = await pass(
      { method: 'NodeWorker.receivedMessageFromWorker', params: { sessionId: '0', message } },
      guard,
    );
    expect(JSON.parse(params.message).params.url).toBe('file:///(sandbox)/node/secret');

    for (let id = 1; id < 64; id++) await attach(`${id}`);
    await expect(attach('64')).rejects.toThrow('more than 64');
  });
});
