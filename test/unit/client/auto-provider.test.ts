import { expect, test } from 'vitest';
import { chooseProvider } from '../../../extension/client/auto-provider';
import { SandpiperError } from '../../../extension/sandbox/errors';

const PROVIDERS = [
  { id: 'machine', speed: 'emulated' },
  { id: 'cloud', speed: 'remote' },
  { id: 'shell', speed: 'native' },
  { id: 'box', speed: 'native' },
];
const NODE = { tool: 'node', file: 'package.json', essential: true };
const YARN = { tool: 'yarn', file: 'yarn.lock', essential: false };
const GO = { tool: 'go', file: 'go.mod', essential: true };
const broken = { problem: { summary: 'It is off.', remedy: 'Turn it on.' } };

async function choose(differences, wishes = {}) {
  const asked = [];
  const examine = async (id) => {
    asked.push(id);
    if (differences[id] instanceof Error) throw differences[id];
    const usual = {
      isolated: true,
      isolation: 'walls',
      capabilities: ['network'],
      tools: ['node'],
      suggested: {},
    };
    return { ...PROVIDERS.find((one) => one.id === id), ...usual, ...differences[id] };
  };
  const { report, reason, notes } = await chooseProvider(PROVIDERS, examine, { needs: [NODE], ...wishes });
  return { id: report.id, reason, notes, asked };
}

test('takes the fastest that has it all, and wakes no other', async () => {
  expect(await choose({})).toEqual({
    id: 'shell',
    reason: 'Using shell: it is isolated, runs at full speed and has node (for package.json).',
    notes: [],
    asked: ['shell'],
  });
});

test.each([
  ['has a problem', broken, 'It is off. Turn it on.'],
  ['is not isolated', { isolated: false, isolation: 'turned off' }, 'It would not be isolated: turned off.'],
  ['lacks a tool', { tools: [] }, 'It lacks node (for package.json).'],
  ['does not take the options', new SandpiperError('usage', 'Wrong option.'), 'Wrong option.'],
  ['has no network list', { capabilities: [] }, 'It cannot allow single hosts.'],
])('passes over one that %s, and says so', async (_what, shell, objection) => {
  expect(await choose({ shell }, { networkList: true })).toMatchObject({
    id: 'box',
    notes: [`shell was passed over. ${objection}`],
  });
});

test('falls back on the emulator, and says what would be faster', async () => {
  expect(await choose({ shell: broken, box: { tools: [] } })).toMatchObject({
    id: 'machine',
    notes: [
      'shell would be faster, but was passed over. It is off. Turn it on.',
      'box would be faster, but was passed over. It lacks node (for package.json).',
    ],
  });
});

test('does not give up speed for a tool that can be installed, or that none has', async () => {
  expect(await choose({ box: { tools: ['node', 'yarn'] } }, { needs: [NODE, YARN, GO] })).toMatchObject({
    id: 'shell',
    notes: ['It lacks yarn and go (for yarn.lock and go.mod).'],
  });
});

test('would rather fail than take a cloud, or one that is not isolated', async () => {
  await expect(choose({ shell: { isolated: false }, box: broken, machine: broken })).rejects.toThrow(
    /^No isolated sandbox.* shell: It would not be isolated.* box: It is off.* machine: It is off\. Turn it on\.$/,
  );
});
