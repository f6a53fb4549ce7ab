import { SandpiperError } from '../../../sandbox/errors';
import { parseEntry } from '../../contract/hosts';
import type { SecretRequest } from '../../contract/secret-request';

const LONGEST_VALUE = 16_384;

/** Returns it with its hosts in their stored spelling. No message shows the value, nor a name that may be one. */
export function checkSecret({ name, hosts, value: given }: SecretRequest): SecretRequest {
  const refusal = (message: string) => new SandpiperError('usage', message);
  // A value that was read from a file often ends with its line.
  const value = given.replace(/[\r\n]+$/, '');
  if (!/^[A-Za-z_]\w*$/.test(name)) throw refusal("A secret's name is a variable's: letters, digits and _.");
  if (hosts.length === 0) throw refusal(`Name the hosts that may get ${name}, such as api.example.com.`);
  if (value === '') throw refusal(`${name} is empty.`);
  if (value.length > LONGEST_VALUE || /\p{Cc}/u.test(value))
    throw refusal(`${name} cannot go into an HTTP header, which is one line of at most 16 KB.`);
  return { name, value, hosts: [...new Set(hosts.map(parseHost))] };
}

/** Unlike on the list, a port that is named narrows it, also if that is 443. */
function parseHost(given: string): string {
  const entry = parseEntry(given);
  const port = /:(80|443)\/?$/.exec(given.trim())?.[1];
  return port ? `${entry}:${port}` : entry;
}
