"""The penalised additive model, and the handling of tables that boosting shares with it."""
