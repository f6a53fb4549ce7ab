import { fastestFirst } from '../client/auto-provider';
import { optionsIn, readConfig } from '../client/config';
import { describeDiagnosis, diagnose } from '../client/doctor';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';

export async function doctor(invocation: Invocation, flags: { json?: boolean }): Promise<number> {
  const { console } = invocation;
  const config = readConfig();
  const { call } = await invocation.service();
  console.progress('Checking each provider');
  const diagnosis = await diagnose(call, fastestFirst(await call.providers()), process.cwd(), (id) =>
    optionsIn(config, id),
  );
  if (flags.json) console.json(diagnosis);
  else for (const line of describeDiagnosis(diagnosis)) console.print(line);
  return diagnosis.auto.provider === null ? EXIT.failed : EXIT.done;
}
