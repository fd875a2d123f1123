<configuration />
