date: '2027-01-03'
seconds: 54
parameters: profile = full
