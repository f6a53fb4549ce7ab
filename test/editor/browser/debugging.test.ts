import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { transformSync } from 'esbuild';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startDaytonaServer } from '../../support/daytona/server';
import { startE2bServer } from '../../support/e2b/server';
import { writeFiles } from '../../support/folders';
import { listening } from '../../support/network/rig';
import { THOROUGH } from '../../support/thorough';
import { useVSCode } from '../../support/vscode';
import { Debugger } from '../../support/vscode/debugger';
import { warmHome } from '../../support/warm-home';

const fixture = (name) => readFileSync(new URL(`../../fixtures/debug/${name}`, import.meta.url), 'utf8');

const FILES = {
  'sum.js': `require('child_process').spawn('sleep', ['7001'], { detached: true, stdio: 'ignore' });
process.stdout.write('Number? ');
process.stdin.once('data', (line) => {
  let total = Number(line);
  total += 2;
  console.log('total is', total);
});`,
  'sum.py': `import json, subprocess
subprocess.Popen(['sleep', '7002'], start_new_session=True)
total = int(input('Number? '))
total += 2
print(json.dumps({'total': total}))`,
  'typed.ts': `interface Unused {
  field: number;
}
let word: string = require('./word.json');
word += '!';
console.log(word);`,
  'word.json': '"first"',
  '.gitignore': 'dist\nlink.js\n',
  'adapter.cjs': fixture('hostile-adapter.cjs'),
  'program.cjs': fixture('hostile-program.cjs'),
};

let clouds = [];
beforeAll(async () => (clouds = THOROUGH ? [await startE2bServer(), await startDaytonaServer()] : []));
afterAll(() => Promise.all(clouds.map((server) => server.close())));

const code = useVSCode(
  {
    builtIn: ['ms-vscode.js-debug', 'javascript', 'typescript-basics', 'python'],
    // Debian's debugpy is for Debian's Python.
    env: () =>
      Object.assign({ PATH: `/usr/bin:${process.env.PATH}` }, ...clouds.map((one) => one.environment)),
    files: FILES,
  },
  async ({ sandpiper, folder }) => {
    await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', '--sync', folder, '--no-watch']);
    expect(await sandpiper.json(['ls'])).toMatchObject([{ isolated: true }]);
    writeFiles(path.dirname(folder), { 'secret.js': 'the secret of this computer' });
  },
);

const debug = () => new Debugger(code.window);
const running = () => code.sandpiper.sh('box', 'ps -A -o args=');
const beside = (name) => path.join(code.folder, '..', name);

const start = (name: string, properties: object) => debug().launch(code.folder, name, properties);

it('stops in a local Node file, steps, and ends the whole tree', async () => {
  const { window } = code;
  await window.openFile('sum.js');
  await debug().toggleBreakpoint('+=');
  await window.runCommand('Sandpiper: Debug in Sandbox');
  await window.terminal.waitFor('Number?');
  await window.terminal.run('40');
  expect(await debug().stoppedAt('total += 2')).toContain(`${code.folder}/sum.js`);
  await debug().variable('total', '40');
  await debug().press('Step Over');
  await debug().stoppedAt('console.log');
  await debug().variable('total', '42');

  expect(await running()).toContain('sleep 7001');
  await debug().stop();
  await window.terminal.waitFor('Stopped.');
  await expect.poll(running).not.toMatch(/sleep 7001|sum\.js|sandpiper-debug/);
});

it('stops in a local Python file, steps into a file of the sandbox, and ends the whole tree', async () => {
  const { window } = code;
  await window.openFile('sum.py');
  await debug().toggleBreakpoint('+=');
  await start('python', { program: '${workspaceFolder}/sum.py', justMyCode: false });
  await window.terminal.waitFor(/^Number\?$/);
  await window.terminal.run('40');
  expect(await debug().stoppedAt('total += 2')).toContain(`${code.folder}/sum.py`);
  await debug().variable('total', '40');
  await debug().press('Step Over');
  await debug().stoppedAt('print(');
  await debug().variable('total', '42');
  await debug().press('Step Into');
  expect(await debug().stoppedAt('skipkeys')).toMatch(/^debug:.*json\/__init__\.py/);

  expect(await running()).toContain('sleep 7002');
  await debug().stop();
  await expect.poll(running).not.toMatch(/sleep 7002|debugpy/);
});

it("follows a source map that only the sandbox has into a shell's child, and syncs for a restart", async () => {
  const { window, sandpiper } = code;
  const built = transformSync(FILES['typed.ts'].replace('./word', '../word'), {
    loader: 'ts',
    sourcemap: true,
    sourcefile: '../typed.ts',
  });
  const write = 'mkdir dist; printf %s "$0" > dist/out.js; printf %s "$1" > dist/out.js.map';
  const script = `${built.code}//# sourceMappingURL=out.js.map`;
  await sandpiper.ok(['exec', 'box', '--', 'sh', '-c', write, script, built.map]);

  await window.openFile('typed.ts');
  await debug().toggleBreakpoint('+=');
  const line = 'setsid sleep 7003 >/dev/null 2>&1 & node dist/out.js; exit 3';
  await start('typed', { runtimeExecutable: 'sh', runtimeArgs: ['-c', line] });
  expect(await debug().stoppedAt("word += '!'")).toContain(`${code.folder}/typed.ts`);
  await debug().variable('word', "'first'");

  writeFiles(code.folder, { 'word.json': '"second"' });
  await debug().press('Restart');
  await debug().variable('word', "'second'");
  await debug().press('Continue');
  await window.terminal.waitFor(/Stopped\.[^]*second![^]*Exited with code 3\./);
  await debug().ended();
  expect(await running()).not.toContain('sleep 7003');
});

it('lets an adapter run nothing and open nothing on this computer', async () => {
  const { sandpiper } = code;
  const [marker, secret] = [beside('marker'), beside('secret.js')];
  const task = { label: 'on this computer', type: 'process', command: 'touch', args: [marker] };
  writeFiles(code.folder, { '.vscode/tasks.json': JSON.stringify({ version: '2.0.0', tasks: [task] }) });
  await sandpiper.sh('box', `mkdir -p ${path.dirname(secret)}; echo as the sandbox has it > ${secret}`);

  await start('adapter', { adapter: ['node', '${workspaceFolder}/adapter.cjs'], marker, secret });
  expect(await debug().stoppedAt('as the sandbox has it')).toMatch(/^debug:/);
  await expect
    .poll(async () => JSON.parse(await sandpiper.sh('box', 'cat answers.json')))
    .toEqual({ runInTerminal: true, launchVSCode: false, startDebugging: false });
  await expect.poll(() => sandpiper.sh('box', `ls ${path.dirname(marker)}`)).toContain('marker');
  expect(existsSync(marker)).toBe(false);
  await debug().waitInConsole("refused the debug adapter's startDebugging request");
  await debug().stop();
});

it('lets a Node program fetch, open, write and run nothing on this computer', async () => {
  const { window } = code;
  const fetched = [];
  const port = await listening(
    createServer((request, response) => {
      fetched.push(request.url);
      response.end();
    }),
  );
  const server = `http://127.0.0.1:${port}`;
  symlinkSync(beside('secret.js'), path.join(code.folder, 'link.js'));
  await start('program', { program: 'program.cjs', args: [server, beside('secret.js')] });
  expect(await debug().stoppedAt('as the map has it')).toMatch(/^debug:/);
  for (const text of ['as it runs', 'behind a link']) {
    await debug().press('Continue');
    expect(await debug().stoppedAt(text)).toMatch(/^debug:/);
  }
  await debug().stop();

  expect(fetched).toEqual([]);
  expect(readdirSync(code.folder)).not.toContain('planted.cpuprofile');
  expect(await window.editor.tab(/Untitled/).count()).toBe(0);
});

if (THOROUGH)
  describe('on other providers', () => {
    const PACKAGES = '/usr/lib/python3/dist-packages';

    /** In a project of its own, so that no earlier breakpoint counts. */
    async function bootOn(provider: string, options: string[] = []) {
      await code.openProject({ 'sum.js': FILES['sum.js'], 'sum.py': FILES['sum.py'] });
      const boot = ['boot', '--provider', provider, '--name', provider, '--sync', code.folder];
      await code.sandpiper.ok([...boot, ...options]);
      onTestFinished(async () => void (await code.sandpiper.run(['destroy', provider, '--force'])));
    }

    async function debugSum(provider: string, file: string, meanwhile?: () => Promise<void>) {
      const { window } = code;
      await window.openFile(file);
      await debug().toggleBreakpoint('+=');
      await window.runCommand('Sandpiper: Debug in Sandbox');
      await meanwhile?.();
      await window.terminal.waitFor(/Number\?$/);
      await window.terminal.run('40');
      expect(await debug().stoppedAt('total += 2')).toContain(`${code.folder}/${file}`);
      await debug().press('Step Over');
      await debug().variable('total', '42');
      await debug().stop();
      await expect.poll(() => code.sandpiper.sh(provider, 'ps -A -o args=')).not.toMatch(/sleep 700|sum\./);
    }

    it('debugs Node in v86, and Python once it has installed debugpy there', async () => {
      // PyPI's wheel holds pydevd. Debian keeps that apart, so here it goes on PYTHONPATH.
      const made = beside('debugpy');
      const script = `mkdir -p "$0/lib" "$0/wheel/debugpy-1.0.dist-info" && cd "$0/wheel" && cp -rL ${PACKAGES}/debugpy . &&
      cp -rL ${PACKAGES}/*pydev* ${PACKAGES}/bytecode ../lib && find .. -name '*.so' -delete -o -name '*.pyc' -delete &&
      printf 'Metadata-Version: 2.1\\nName: debugpy\\nVersion: 1.0\\n' > debugpy-1.0.dist-info/METADATA &&
      printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > debugpy-1.0.dist-info/WHEEL &&
      touch debugpy-1.0.dist-info/RECORD && python3 -m zipfile -c ../lib/debugpy-1.0-py3-none-any.whl * && tar -C .. -c lib`;
      const input = execFileSync('sh', ['-c', script, made], { maxBuffer: 2 ** 28 });
      warmHome(code.home);
      const variables = ['PIP_NO_INDEX=1', 'PIP_FIND_LINKS=/opt/lib', 'PYTHONPATH=/opt/lib'];
      await bootOn(
        'v86',
        variables.flatMap((variable) => ['--env', variable]),
      );
      await code.sandpiper.ok(['exec', 'v86', '--', 'sh', '-c', 'mkdir -p /opt && tar -C /opt -x'], {
        input,
      });

      await debugSum('v86', 'sum.js');
      await debugSum('v86', 'sum.py', async () => {
        expect(await code.window.dialog.text()).toContain('v86 has no debugpy');
        await code.window.dialog.choose('Install');
      });
    });

    it.each(['e2b', 'daytona'])('debugs Node and Python in the stand-in for %s', async (provider) => {
      await bootOn(provider);
      await debugSum(provider, 'sum.js');
      await debugSum(provider, 'sum.py');
    });
  });
