<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="daily-traffic"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="UTC">
  <controls>
    <timeout>${coord:hours(6)}</timeout>
    <concurrency>2</concurrency>
  </controls>

  <datasets>
    <dataset name="logs" frequency="${coord:days(1)}" initial-instance="2021-01-01T00:00Z" timezone="UTC">
      <uri-template>${base}/logs/${YEAR}-${MONTH}-${DAY}</uri-template>
    </dataset>
    <dataset name="reports" frequency="${coord:days(1)}" initial-instance="2021-01-01T00:00Z" timezone="UTC">
      <uri-template>${base}/reports/${YEAR}-${MONTH}-${DAY}</uri-template>
    </dataset>
  </datasets>

  <input-events>
    <data-in name="logs" dataset="logs">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <output-events>
    <data-out name="report" dataset="reports">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>

  <action>
    <workflow>
      <app-path>${base}/app</app-path>
      <configuration>
        <property>
          <name>day</name>
          <value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value>
        </property>
        <property>
          <name>logs</name>
          <value>${coord:dataIn('logs')}</value>
        </property>
        <property>
          <name>clean</name>
          <value>${base}/clean/${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value>
        </property>
        <property>
          <name>report</name>
          <value>${coord:dataOut('report')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
