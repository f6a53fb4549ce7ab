import { describePruned, withBuildCache } from '../client/prune';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';

export async function prune(invocation: Invocation, flags: { json?: boolean }): Promise<number> {
  const { console } = invocation;
  const result = await withBuildCache(await invocation.task((call, task) => call.prune(task)));
  if (flags.json) console.json(result);
  else for (const line of describePruned(result)) console.print(line);
  for (const warning of result.warnings) console.warn(warning);
  return EXIT.done;
}
