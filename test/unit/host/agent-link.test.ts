import { expect, test } from 'vitest';
import { openAgentLink } from '../../../extension/host/gateway/agent-link';
import { ProcessHost } from '../../../extension/host/process-host';

/** A sandbox whose shell answers the first line with this step. */
function answering(word: string) {
  const script = `read -r line; marker=$(echo "$line" | grep -oE '[0-9a-f-]{36}'); printf '%s:${word};' "$marker"`;
  const request = { argv: ['sh', '-c', script], cwd: '/', env: { PATH: process.env.PATH } };
  return { start: () => new ProcessHost().start(request), passesResizes: false };
}

test.each([
  ['noexec', 'The agent cannot run in /agent, whose disk allows no programs (noexec).'],
  ['constructor', 'The agent did not start.'],
  ['__proto__', 'The agent did not start.'],
])('the step "%s" is explained in a sentence', async (word, sentence) => {
  const place = { folder: '/agent', root: '/workspace', stages: false };
  expect(await openAgentLink(answering(word), [], place, new AbortController().signal)).toBe(sentence);
});
