<workflow-app xmlns="uri:oozie:workflow:0.5" name="traffic-${day}">
  <global>
    <job-tracker>${jobTracker}</job-tracker>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="has-report"/>

  <!-- The two flags let a second run skip what the first one finished. -->
  <decision name="has-report">
    <switch>
      <case to="end">${fs:exists(concat(report, '/_SUCCESS'))}</case>
      <default to="is-clean"/>
    </switch>
  </decision>

  <decision name="is-clean">
    <switch>
      <case to="summarise">${fs:exists(concat(clean, '/_SUCCESS'))}</case>
      <default to="clean"/>
    </switch>
  </decision>

  <action name="clean">
    <map-reduce>
      <prepare>
        <delete path="${clean}"/>
      </prepare>
      <streaming>
        <mapper>awk -f clean.awk</mapper>
      </streaming>
      <configuration>
        <property><name>mapred.input.dir</name><value>${logs}</value></property>
        <property><name>mapred.output.dir</name><value>${clean}</value></property>
        <property><name>mapred.reduce.tasks</name><value>0</value></property>
      </configuration>
      <file>bin/clean.awk</file>
    </map-reduce>
    <ok to="summarise"/>
    <error to="fail"/>
  </action>

  <fork name="summarise">
    <path start="count-pages"/>
    <path start="count-errors"/>
  </fork>

  <!-- retry-interval is in minutes. -->
  <action name="count-pages" retry-max="3" retry-interval="1">
    <map-reduce>
      <prepare>
        <delete path="${report}/pages"/>
      </prepare>
      <streaming>
        <mapper>cut -f 1</mapper>
        <reducer>awk -f count.awk</reducer>
      </streaming>
      <configuration>
        <property><name>mapred.input.dir</name><value>${clean}</value></property>
        <property><name>mapred.output.dir</name><value>${report}/pages</value></property>
      </configuration>
      <file>bin/count.awk</file>
    </map-reduce>
    <ok to="summarised"/>
    <error to="fail"/>
  </action>

  <action name="count-errors">
    <shell xmlns="uri:oozie:shell-action:0.3">
      <prepare>
        <delete path="${report}/errors.txt"/>
        <mkdir path="${report}"/>
      </prepare>
      <exec>errors.sh</exec>
      <argument>${clean}</argument>
      <argument>${report}/errors.txt</argument>
      <file>bin/errors.sh</file>
    </shell>
    <ok to="summarised"/>
    <error to="fail"/>
  </action>

  <join name="summarised" to="publish"/>

  <action name="publish">
    <fs>
      <touchz path="${report}/_SUCCESS"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>No report for ${day}: ${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
