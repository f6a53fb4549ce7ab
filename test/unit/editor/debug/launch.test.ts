import { expect, it } from 'vitest';
import { parseLaunch } from '../../../../extension/editor/debug/launch';
import { contributes } from '../../../../package.json';

const parse = (properties) => parseLaunch({ name: 'it', request: 'launch', ...properties });

it.each([
  [{ program: 'a.mjs' }, 'node'],
  [{ program: 'A.PY' }, 'python'],
  [{ runtimeExecutable: 'npm' }, 'node'],
  [{ module: 'pytest' }, 'python'],
  [{ program: 'manage', runtime: 'python' }, 'python'],
  [{ program: 'a.js', adapter: ['other'], env: ['A=1'] }, undefined],
])('takes %j for %s', (properties, runtime) => expect(parse(properties).runtime).toBe(runtime));

it.each([
  [{ program: 'a.rb' }, 'set "runtime" or "adapter"'],
  [{ runtime: 'node' }, 'give the file to run'],
  [{ runtime: 'node', adapter: ['other'] }, 'not both'],
  [{ adapter: [] }, 'adapter'],
  [{ program: 'a.js', args: 'one two' }, 'args'],
  [{ program: 'a.js', env: { PORT: 80 } }, 'PORT'],
])('says what is wrong with %j', (properties, message) => expect(() => parse(properties)).toThrow(message));

it('takes each snippet', () => {
  for (const { body } of contributes.debuggers[0].configurationSnippets) {
    const program = body.program?.replace('${file}', 'a.js').replace(/\$\{\d:(.*)\}"$|"$/, '$1');
    expect(parseLaunch({ ...body, program })).toMatchObject({ type: 'sandpiper' });
  }
});
