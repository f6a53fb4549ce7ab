// Makes a sandbox's programs trust more authorities, without root, and without changing what its image trusts.
import { rootCertificates } from 'node:tls';
import { SandpiperError } from '../../../sandbox/errors';
import { printable } from '../../../sandbox/text';
import type { SandboxSession } from '../../contract/session';
import { javaKeystore } from './java-keystore';
import { bodiesIn, BUNDLE_VARIABLES } from './own-authorities';

// Running programs may be reading, so each file is replaced whole. The arguments are a line of each authority,
// and how many those are.
const INSTALL = `
folder=\${TMPDIR:-/tmp}; folder=\${folder%/}/.sandpiper-trust
mkdir -p "$folder" && cd "$folder" && cat > added || exit
for system in "$SSL_CERT_FILE" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt \\
  /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem /etc/ssl/cert.pem /dev/null; do [ -s "$system" ] && break; done
[ -s "$NODE_EXTRA_CA_CERTS" ] && cat "$NODE_EXTRA_CA_CERTS" >> added
cat added "$system" > whole && mv whole bundle.pem && mv added extra.pem || exit
echo "Acquire::https::CaInfo \\"$folder/bundle.pem\\";" > apt.conf
lacks=; [ -s "$system" ] || lacks=roots
if command -v java > /dev/null; then
  found=$(grep -o -F -e "$1" "$system" | sort -u | wc -l); [ $found -eq $2 ] || lacks="$lacks java"
fi
printf '%s\\n' "$folder" "$lacks" "$JAVA_TOOL_OPTIONS"`;
const ADD_ROOTS = 'cat >> "$1/bundle.pem"';
const ADD_KEYSTORE = 'cd "$1" && base64 -d > whole && mv whole java.jks';

/** Returns the variables that point tools at them. */
export async function installAuthorities(
  { control }: Pick<SandboxSession, 'control'>,
  authorities: readonly string[],
): Promise<Record<string, string>> {
  async function run(script: string, args: string[], input: readonly string[]): Promise<string> {
    const { code, stdout, stderr } = await control(
      ['sh', '-c', script, 'sh', ...args],
      `${input.join('\n')}\n`,
    );
    if (code === 0) return stdout.toString('utf8', 0, 8192);
    throw new SandpiperError('failed', printable(stderr.trim().slice(-300)) || `It exited with ${code}.`);
  }

  // The last whole line is part of the signature, so no other certificate has it.
  const lines = new Set(authorities.map((pem) => pem.trim().split('\n').at(-3) ?? ''));
  const answer = await run(INSTALL, [[...lines].join('\n'), `${lines.size}`], authorities);
  const [folder = '', lacks = '', javaOptions = ''] = answer.split('\n');
  if (lacks.includes('roots')) await run(ADD_ROOTS, [folder], rootCertificates);
  const variables = {
    ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, `${folder}/bundle.pem`])),
    NODE_EXTRA_CA_CERTS: `${folder}/extra.pem`,
    APT_CONFIG: `${folder}/apt.conf`,
  };
  // Java announces this variable on stderr, so it is set only where the system's own store will not do.
  if (!lacks.includes('java')) return variables;
  const bodies = [...rootCertificates, ...authorities].flatMap(bodiesIn);
  const keystore = javaKeystore(bodies.map((body) => Buffer.from(body, 'base64')));
  await run(ADD_KEYSTORE, [folder], [keystore.toString('base64')]);
  const store = `-Djavax.net.ssl.trustStore=${folder}/java.jks -Djavax.net.ssl.trustStoreType=JKS`;
  return { ...variables, JAVA_TOOL_OPTIONS: `${store} ${javaOptions}`.trim() };
}
