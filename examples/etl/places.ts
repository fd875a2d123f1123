import { database } from 'mr-engine/workflow';

export const DATA = process.env.ETL_DATA || 'etl-data';
export const db = database(process.env.DATABASE_URL || `sqlite:${DATA}/shop.db`);

/** Such as `logs/server_log_2018082718.log` for `2018-08-27T18`. */
export function logPath(directory: string, hour: string): string {
  return `${DATA}/${directory}/server_log_${hour.replace(/\D/g, '')}.log`;
}
