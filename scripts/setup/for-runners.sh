# The real test runners whose reports the checks read.
npm_tool runners vitest@4.1.0 jest@30.2.0 mocha@11.7.5
need /usr/lib/python3/dist-packages/pytest python3-pytest
need go golang-go
need cargo cargo
if [ "$level" = long ]; then
  npm_tool older-runners vitest@1.6.1 jest@27.5.1 mocha@9.2.2
  npm_tool monorepo turbo@2.5.8 nx@21.6.3
  need /usr/lib/python3/dist-packages/xdist python3-pytest-xdist
  need mvn maven default-jdk-headless
  need /usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin libsurefire-java
  need /usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin libmaven-compiler-plugin-java
  need /usr/share/maven-repo/org/apache/maven/plugins/maven-resources-plugin libmaven-resources-plugin-java
  need /usr/share/java/junit4.jar junit4
  need gradle gradle
fi
