import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

/** Windows has no `sh`, so what a scenario does in the local folder is done by the test that started Wine. */
export async function shellIn(cwd: string, script: string) {
  // Wine 8 refuses the keep-alive option that `fetch` and the usual agent set.
  const asking = request(process.env.SANDPIPER_TEST_SHELL, { method: 'POST', agent: false });
  const [response] = await once(asking.end(JSON.stringify({ cwd, script })), 'response');
  if (response.statusCode !== 200) throw new Error(await text(response));
  return text(response);
}
