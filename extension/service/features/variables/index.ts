// The variables that the user has given a whole sandbox, and the placeholders of its secrets.
import { checkVariables } from '../../../sandbox/launch';
import { call, text, variables } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { refuseSecretsAmong } from '../../contract/secret-request';

export function variablesFeature(service: Pick<ServiceContext, 'sandbox' | 'perSandbox'>) {
  service.perSandbox((sandbox) => ({
    get variables() {
      const { variables, secrets = [] } = sandbox.record;
      return { ...variables, ...Object.fromEntries(secrets.map((one) => [one.name, one.placeholder])) };
    },
  }));

  async function set(name: string, given: Record<string, string>): Promise<void> {
    const sandbox = service.sandbox(name);
    checkVariables(given);
    refuseSecretsAmong(given, sandbox.record);
    await sandbox.update((record) => ({ variables: { ...record.variables, ...given } }));
  }

  const feature = {
    calls: {
      /** For the terminals and commands that start from now on. They are stored. */
      setVariables: call([text, variables], ([name, given]) => set(name, given)),
    },
  } satisfies Feature;
  return { ...feature, set };
}
