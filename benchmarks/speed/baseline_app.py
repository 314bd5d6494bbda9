"""The baseline for the dashboard's timings: one slider and one Plotly chart."""

import plotly.graph_objects as go
import streamlit as st

bars = st.slider("Bins", 5, 40, 15)
st.plotly_chart(go.Figure(go.Bar(y=list(range(1, bars + 1)))))
