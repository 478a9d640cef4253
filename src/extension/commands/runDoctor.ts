import * as vscode from 'vscode';
import * as engine from '../../operations/doctor/doctor';
import { describeReport, tallyOf } from '../../operations/doctor/report';
import { chooseConnection } from '../connections/choose';
import { nodeOf } from '../inventory/nodes';
import type { Services } from '../services';
import { inform, warn } from '../ui/messages';
import { withActivity } from '../ui/progress';

export async function runDoctor(services: Services, argument: unknown): Promise<void> {
  const { connections, documents, log } = services;
  const connection =
    nodeOf('connection', argument)?.connection ??
    (await chooseConnection(connections.list(), 'Run Doctor'));
  const session = await connections.session(connection);
  const report = await withActivity(log, `Checking ${connection.name}`, (activity) => {
    return engine.runDoctor(session, activity);
  });
  const text = describeReport(report);
  const title = `Doctor on ${connection.name}`;
  await documents.show({ title, language: 'plaintext', lines: [text] });
  const copy = { title: 'Copy Report', run: () => vscode.env.clipboard.writeText(text) };
  (report.ok ? inform : warn)(log, `${title}: ${tallyOf(report)}.`, [copy]);
}
