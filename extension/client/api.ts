// What the service offers its clients. Errors arrive as the SandpiperError or FileError that was thrown.
// Each call is declared by its feature. Only types come from there, so no service code enters a client.
import type { ServiceCalls, StreamRequest } from '../service/features';

export type * from './model';
export type { ServiceCalls, StreamRequest };

export type BootRequest = Parameters<ServiceCalls['boot']>[0];
export type DestroyRequest = Parameters<ServiceCalls['destroy']>[1];
export type MergeRequest = Parameters<ServiceCalls['mergeCommits']>[1];
export type SearchRequest = Parameters<ServiceCalls['findText']>[1];
export type ExecRequest = Extract<StreamRequest, { kind: 'exec' }>['request'];
